// WENO5 along the middle axis, and an equation of state. The size is the grid's extents, or the number of zones.

// If arithmetic may trap, g++ keeps the branches of the equation of state, and does not vectorise it.
#ifndef __CUDACC__
#pragma GCC optimize("no-trapping-math")
#endif

#include "bench_wide.h"

using namespace bench;

namespace {

BENCH_BODY double smooth_weight(double ideal, double curvature, double slope) {
  double roughness = 1e-6 + 13.0 / 12.0 * curvature * curvature + 0.25 * slope * slope;
  return ideal / (roughness * roughness);
}

BENCH_BODY double face(double a, double b, double c, double d, double e) {
  double w0 = smooth_weight(0.1, a - 2.0 * b + c, a - 4.0 * b + 3.0 * c);
  double w1 = smooth_weight(0.6, b - 2.0 * c + d, b - d);
  double w2 = smooth_weight(0.3, c - 2.0 * d + e, 3.0 * c - 4.0 * d + e);
  double sum = w0 * (2.0 * a - 7.0 * b + 11.0 * c) + w1 * (5.0 * c - b + 2.0 * d) + w2 * (2.0 * c + 5.0 * d - e);
  return sum / (6.0 * (w0 + w1 + w2));
}

BENCH_BODY void weno_cell(int at, int row, double* __restrict__ low, double* __restrict__ high,
                          const double* __restrict__ u) {
  double a = u[at - 2 * row], b = u[at - row], c = u[at], d = u[at + row], e = u[at + 2 * row];
  low[at] = face(e, d, c, b, a);
  high[at] = face(a, b, c, d, e);
}

BENCH_BODY void state_zone(double v, double e, double dv, double& pressure, double& sound) {
  constexpr double LEAST_PRESSURE = -0.125, GREATEST_VOLUME = 1.4375;
  double mu = 1.0 / v - 1.0, p, slope;
  if (v < 1.0) {
    p = mu * (2.0 + mu * (3.0 + 1.5 * mu)) + (0.4 + 0.6 * mu) * e;
    slope = 2.0 + mu * (6.0 + 4.5 * mu) + 0.6 * e;
  } else {
    p = mu * (2.0 + 3.5 * mu) + 0.4 * e;
    slope = 2.0 + 7.0 * mu;
  }
  if (p < LEAST_PRESSURE) p = LEAST_PRESSURE;
  if (v >= GREATEST_VOLUME) p = 0.0;
  double square = slope + 0.4 * p * v * v;
  double c = square <= 0.0625 ? 0.25 : sqrt(square);
  double viscosity = dv > 0.0 ? 0.0 : dv * (2.0 * dv - 0.5 * c);
  pressure = p + viscosity;
  sound = c;
}

#ifdef __CUDACC__
__global__ void weno_kernel(int ny, int nz, double* __restrict__ low, double* __restrict__ high,
                            const double* __restrict__ u) {
  int i = blockIdx.z, j = thread_y() + 2, k = thread_x();
  if (j < ny - 2 && k < nz) weno_cell((i * ny + j) * nz + k, nz, low, high, u);
}

void weno(int nx, int ny, int nz, double* low, double* high, const double* u) {
  weno_kernel<<<patches(nx, ny - 4, nz), PATCH, 0, stream>>>(ny, nz, low, high, u);
}

__global__ void state_kernel(int n, double* __restrict__ pressure, double* __restrict__ sound,
                             const double* __restrict__ volume, const double* __restrict__ energy,
                             const double* __restrict__ change) {
  int i = thread_x();
  if (i < n) state_zone(volume[i], energy[i], change[i], pressure[i], sound[i]);
}

void state(int n, double* pressure, double* sound, const double* volume, const double* energy, const double* change) {
  state_kernel<<<blocks(n), BLOCK, 0, stream>>>(n, pressure, sound, volume, energy, change);
}
#else
void weno(int nx, int ny, int nz, double* low, double* high, const double* u) {
#pragma omp parallel for collapse(2) schedule(static)
  for (int i = 0; i < nx; ++i) {
    for (int j = 2; j < ny - 2; ++j) {
#pragma omp simd
      for (int k = 0; k < nz; ++k) weno_cell((i * ny + j) * nz + k, nz, low, high, u);
    }
  }
}

void state(int n, double* __restrict__ pressure, double* __restrict__ sound, const double* __restrict__ volume,
           const double* __restrict__ energy, const double* __restrict__ change) {
#pragma omp parallel for simd schedule(static)
  for (int i = 0; i < n; ++i) state_zone(volume[i], energy[i], change[i], pressure[i], sound[i]);
}
#endif

struct Weno {
  size_t nx, ny, nz;
  Random<double> u{nx * ny * nz, 0};
  Array<double> low{u.len}, high{u.len};

  explicit Weno(const Size& size) : nx(size.at(0)), ny(size.at(1)), nz(size.at(2)) {}
  void call() { weno(nx, ny, nz, low.data, high.data, u.data); }
  Digest digest() { return digest_numbers(low) + digest_numbers(high); }
};

struct State {
  size_t n;
  Random<double> volume{n, 0, 0.5, 1.5}, energy{n, 1}, change{n, 2, -0.125, 0.125};
  Array<double> pressure{n}, sound{n};

  explicit State(const Size& size) : n(size.at(0)) {}
  void call() { state(n, pressure.data, sound.data, volume.data, energy.data, change.data); }
  Digest digest() { return digest_numbers(pressure) + digest_numbers(sound); }
};

}  // namespace

BENCH_CASE(wide_weno5, Weno)
BENCH_CASE(wide_equation_of_state, State)
