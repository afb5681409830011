// Lattice Boltzmann steps: D3Q19 inside ghost cells, and periodic D2Q9. The size is the lattice's extents.
#include "bench_wide.h"

using namespace bench;

namespace {

constexpr double OMEGA = 1.25;

BENCH_BODY void d3q19_cell(int i, int j, int k, int nx, int ny, int nz, double* __restrict__ next,
                           const double* __restrict__ old) {
  constexpr int CX[] = {0, 1, -1, 0, 0, 0, 0, 1, -1, 1, -1, 1, -1, 1, -1, 0, 0, 0, 0};
  constexpr int CY[] = {0, 0, 0, 1, -1, 0, 0, 1, -1, -1, 1, 0, 0, 0, 0, 1, -1, 1, -1};
  constexpr int CZ[] = {0, 0, 0, 0, 0, 1, -1, 0, 0, 0, 0, 1, -1, -1, 1, 1, -1, -1, 1};
  int plane = ny * nz, cells = nx * plane, at = i * plane + j * nz + k;
  double f[19], rho = 0.0, ux = 0.0, uy = 0.0, uz = 0.0;
  BENCH_UNROLL
  for (int q = 0; q < 19; ++q) {
    f[q] = old[q * cells + at - CX[q] * plane - CY[q] * nz - CZ[q]];
    rho += f[q];
    ux += CX[q] * f[q];
    uy += CY[q] * f[q];
    uz += CZ[q] * f[q];
  }
  ux /= rho, uy /= rho, uz /= rho;
  double rest = 1.0 - 1.5 * (ux * ux + uy * uy + uz * uz);
  BENCH_UNROLL
  for (int q = 0; q < 19; ++q) {
    double weight = q == 0 ? 1.0 / 3.0 : q < 7 ? 1.0 / 18.0 : 1.0 / 36.0;
    double cu = CX[q] * ux + CY[q] * uy + CZ[q] * uz;
    next[q * cells + at] = f[q] + OMEGA * (weight * rho * (rest + cu * (3.0 + 4.5 * cu)) - f[q]);
  }
}

// `left` and `right` are the columns beside `j`.
BENCH_BODY void d2q9_cell(int i, int j, int left, int right, int n, int m, float* __restrict__ next,
                          const float* __restrict__ old) {
  constexpr int CX[] = {0, 1, -1, 0, 0, 1, -1, 1, -1}, CY[] = {0, 0, 0, 1, -1, 1, -1, -1, 1};
  int rows[] = {i + 1 == n ? 0 : i + 1, i, i == 0 ? n - 1 : i - 1}, columns[] = {right, j, left};
  float f[9], rho = 0.0f, ux = 0.0f, uy = 0.0f;
  BENCH_UNROLL
  for (int q = 0; q < 9; ++q) {
    f[q] = old[(q * n + rows[CX[q] + 1]) * m + columns[CY[q] + 1]];
    rho += f[q];
    ux += CX[q] * f[q];
    uy += CY[q] * f[q];
  }
  ux /= rho, uy /= rho;
  float rest = 1.0f - 1.5f * (ux * ux + uy * uy);
  BENCH_UNROLL
  for (int q = 0; q < 9; ++q) {
    float weight = q == 0 ? 4.0f / 9.0f : q < 5 ? 1.0f / 9.0f : 1.0f / 36.0f;
    float cu = CX[q] * ux + CY[q] * uy;
    next[(q * n + i) * m + j] = f[q] + float(OMEGA) * (weight * rho * (rest + cu * (3.0f + 4.5f * cu)) - f[q]);
  }
}

#ifdef __CUDACC__
__global__ void d3q19_kernel(int nx, int ny, int nz, double* __restrict__ next, const double* __restrict__ old) {
  int i = blockIdx.z + 1, j = thread_y(), k = thread_x();
  if (inside(j, ny, 1) && inside(k, nz, 1)) d3q19_cell(i, j, k, nx, ny, nz, next, old);
}

void d3q19(int nx, int ny, int nz, double* next, const double* old) {
  d3q19_kernel<<<patches(nx - 2, ny, nz), PATCH, 0, stream>>>(nx, ny, nz, next, old);
}

__global__ void d2q9_kernel(int n, int m, float* __restrict__ next, const float* __restrict__ old) {
  int i = thread_y(), j = thread_x();
  if (i < n && j < m) d2q9_cell(i, j, j == 0 ? m - 1 : j - 1, j + 1 == m ? 0 : j + 1, n, m, next, old);
}

void d2q9(int n, int m, float* next, const float* old) {
  d2q9_kernel<<<patches(1, n, m), PATCH, 0, stream>>>(n, m, next, old);
}
#else
void d3q19(int nx, int ny, int nz, double* next, const double* old) {
#pragma omp parallel for collapse(2) schedule(static)
  for (int i = 1; i < nx - 1; ++i) {
    for (int j = 1; j < ny - 1; ++j) {
#pragma omp simd
      for (int k = 1; k < nz - 1; ++k) d3q19_cell(i, j, k, nx, ny, nz, next, old);
    }
  }
}

void d2q9(int n, int m, float* next, const float* old) {
#pragma omp parallel for schedule(static)
  for (int i = 0; i < n; ++i) {
    d2q9_cell(i, 0, m - 1, 1, n, m, next, old);
#pragma omp simd
    for (int j = 1; j < m - 1; ++j) d2q9_cell(i, j, j - 1, j + 1, n, m, next, old);
    d2q9_cell(i, m - 1, m - 2, 0, n, m, next, old);
  }
}
#endif

struct D3Q19 {
  size_t nx, ny, nz;
  Random<double> old{19 * nx * ny * nz, 0, 0.03125, 0.0625};
  Array<double> next{old.len};

  explicit D3Q19(const Size& size) : nx(size.at(0)), ny(size.at(1)), nz(size.at(2)) {}
  void call() { d3q19(nx, ny, nz, next.data, old.data); }
  Digest digest() { return digest_numbers(next); }
};

struct D2Q9 {
  size_t n, m;
  Random<float> old{9 * n * m, 0, 0.0625, 0.125};
  Array<float> next{old.len};

  explicit D2Q9(const Size& size) : n(size.at(0)), m(size.at(1)) {}
  void call() { d2q9(n, m, next.data, old.data); }
  Digest digest() { return digest_numbers(next); }
};

}  // namespace

BENCH_CASE(wide_d3q19, D3Q19)
BENCH_CASE(wide_d2q9_f32, D2Q9)
