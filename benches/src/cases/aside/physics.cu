// HLLC fluxes, a Lorenz 96 ensemble, and the moments of an angular flux. physics.rs explains the sizes.

// Otherwise g++ keeps the branches, and does not vectorise. The results are the same.
#ifndef __CUDACC__
#pragma GCC optimize("no-trapping-math")
#endif

#include "bench_portable.h"

using namespace bench;

namespace {

// The flux between the cells `at - 1` and `at`. Each of the four variables is a plane.
BENCH_ANYWHERE void hllc_at(int at, int plane, double* __restrict__ flux, const double* __restrict__ w) {
  constexpr double GAMMA = 1.4;
  double rho_l = w[at - 1], u_l = w[plane + at - 1], v_l = w[2 * plane + at - 1], p_l = w[3 * plane + at - 1];
  double rho_r = w[at], u_r = w[plane + at], v_r = w[2 * plane + at], p_r = w[3 * plane + at];
  double c_l = sqrt(GAMMA * p_l / rho_l), c_r = sqrt(GAMMA * p_r / rho_r);
  double s_l = u_l - c_l < u_r - c_r ? u_l - c_l : u_r - c_r, s_r = u_l + c_l > u_r + c_r ? u_l + c_l : u_r + c_r;
  double m_l = rho_l * (s_l - u_l), m_r = rho_r * (s_r - u_r);
  double contact = (p_r - p_l + m_l * u_l - m_r * u_r) / (m_l - m_r);
  bool left = contact >= 0.0;
  double rho = left ? rho_l : rho_r, u = left ? u_l : u_r, v = left ? v_l : v_r, p = left ? p_l : p_r;
  double s = left ? s_l : s_r, m = left ? m_l : m_r;
  double energy = p * (1.0 / (GAMMA - 1.0)) + 0.5 * rho * (u * u + v * v);
  double f0 = rho * u, f1 = rho * u * u + p, f2 = rho * u * v, f3 = u * (energy + p);
  if ((s_l < 0.0) & (s_r > 0.0)) {
    double star = m / (s - contact);
    double star_energy = star * (energy / rho + (contact - u) * (contact + p / m));
    f0 += s * (star - rho);
    f1 += s * (star * contact - rho * u);
    f2 += s * ((star - rho) * v);
    f3 += s * (star_energy - energy);
  }
  flux[at] = f0, flux[plane + at] = f1, flux[2 * plane + at] = f2, flux[3 * plane + at] = f3;
}

constexpr int SITES = 8;

#ifdef __CUDACC__
#define EACH_SITE(i) _Pragma("unroll") for (int i = 0; i < SITES; ++i)
#else
#define EACH_SITE(i) _Pragma("GCC unroll 8") for (int i = 0; i < SITES; ++i)
#endif

BENCH_ANYWHERE void tendency(double (&k)[SITES], const double (&x)[SITES]) {
  constexpr double FORCING = 8.0;
  EACH_SITE(i) {
    k[i] = (x[(i + 1) % SITES] - x[(i + SITES - 2) % SITES]) * x[(i + SITES - 1) % SITES] - x[i] + FORCING;
  }
}

__attribute__((always_inline)) BENCH_ANYWHERE void lorenz_at(int m, int members, int steps, double* __restrict__ end,
                                                             const double* __restrict__ start) {
  constexpr double DT = 0.01;
  double x[SITES], y[SITES], k1[SITES], k2[SITES], k3[SITES], k4[SITES];
  EACH_SITE(i) x[i] = start[i * members + m];
  // There is at least one step. g++ vectorises across members only if it knows that.
  int step = 0;
  do {
    tendency(k1, x);
    EACH_SITE(i) y[i] = x[i] + 0.5 * DT * k1[i];
    tendency(k2, y);
    EACH_SITE(i) y[i] = x[i] + 0.5 * DT * k2[i];
    tendency(k3, y);
    EACH_SITE(i) y[i] = x[i] + DT * k3[i];
    tendency(k4, y);
    EACH_SITE(i) x[i] += DT / 6.0 * (k1[i] + 2.0 * k2[i] + 2.0 * k3[i] + k4[i]);
  } while (++step < steps);
  EACH_SITE(i) end[i * members + m] = x[i];
}

#ifdef __CUDACC__

#define OVER(rows, columns) <<<dim3(blocks(columns), rows), BLOCK, 0, stream>>>

__global__ void hllc(int ny, int nx, double* __restrict__ flux, const double* __restrict__ w) {
  int j = blockIdx.y, i = blockIdx.x * blockDim.x + threadIdx.x;
  if (1 <= i && i < nx) hllc_at(j * nx + i, ny * nx, flux, w);
}

__global__ void lorenz(int members, int steps, double* __restrict__ end, const double* __restrict__ start) {
  int m = blockIdx.x * blockDim.x + threadIdx.x;
  if (m < members) lorenz_at(m, members, steps, end, start);
}

// A row is one group of one zone.
__global__ void ltimes(int rows, int directions, int moments, double* __restrict__ phi, const double* __restrict__ ell,
                       const double* __restrict__ psi) {
  int at = blockIdx.x * blockDim.x + threadIdx.x, row = at / moments, m = at % moments;
  if (row >= rows) return;
  double sum = 0.0;
  for (int d = 0; d < directions; ++d) sum += ell[d * moments + m] * psi[row * directions + d];
  phi[at] = sum;
}

#else

#define OVER(rows, columns)

void hllc(int ny, int nx, double* __restrict__ flux, const double* __restrict__ w) {
#pragma omp parallel for schedule(static)
  for (int j = 0; j < ny; ++j) {
#pragma omp simd
    for (int i = 1; i < nx; ++i) hllc_at(j * nx + i, ny * nx, flux, w);
  }
}

void lorenz(int members, int steps, double* __restrict__ end, const double* __restrict__ start) {
#pragma omp parallel for simd schedule(static)
  for (int m = 0; m < members; ++m) lorenz_at(m, members, steps, end, start);
}

void ltimes(int rows, int directions, int moments, double* __restrict__ phi, const double* __restrict__ ell,
            const double* __restrict__ psi) {
#pragma omp parallel for schedule(static)
  for (int row = 0; row < rows; ++row) {
    double* sums = phi + row * moments;
    std::fill_n(sums, moments, 0.0);
    for (int d = 0; d < directions; ++d) {
      double flux = psi[row * directions + d];
#pragma omp simd
      for (int m = 0; m < moments; ++m) sums[m] += ell[d * moments + m] * flux;
    }
  }
}

#endif

struct Hllc {
  size_t ny, nx;
  Filled<double> w{4 * ny * nx, [this](size_t i) { return primitive(i / (ny * nx), uniform(0, i)); }};
  Array<double> flux{w.len};

  explicit Hllc(const Size& size) : ny(size.at(0)), nx(size.at(1)) {}
  static double primitive(size_t c, double noise) { return c == 1 || c == 2 ? 4.0 * noise - 2.0 : 1.0 + noise; }
  void call() { hllc OVER(ny, nx)(ny, nx, flux.data, w.data); }
  Digest digest() { return digest_of(flux); }
};

struct Lorenz {
  size_t members, steps;
  Filled<double> start{SITES * members, [](size_t i) { return 4.0 * uniform(0, i); }};
  Array<double> end{start.len};

  explicit Lorenz(const Size& size) : members(size.at(0)), steps(size.at(1)) {}
  void call() { lorenz OVER(1, members)(members, steps, end.data, start.data); }
  Digest digest() { return digest_of(end); }
};

struct Ltimes {
  size_t rows, directions, moments;
  Noise psi{rows * directions, 0}, ell{directions * moments, 1};
  Array<double> phi{rows * moments};

  explicit Ltimes(const Size& size) : rows(size.at(0) * size.at(1)), directions(size.at(2)), moments(size.at(3)) {}
  void call() { ltimes OVER(1, phi.len)(rows, directions, moments, phi.data, ell.data, psi.data); }
  Digest digest() { return digest_of(phi); }
};

}  // namespace

BENCH_CASE(aside_hllc, Hllc)
BENCH_CASE(aside_lorenz, Lorenz)
BENCH_CASE(aside_ltimes, Ltimes)
