// 5 x 5 systems solved by LU, and the stress of 3 x 3 deformation gradients. The size is the number of matrices.
#include "bench_wide.h"

using namespace bench;

namespace {

constexpr int ORDER = 5;

BENCH_BODY void solve_one(int s, int n, double* __restrict__ x, const double* __restrict__ a,
                          const double* __restrict__ b) {
  double m[ORDER][ORDER], y[ORDER];
  BENCH_UNROLL
  for (int i = 0; i < ORDER; ++i) {
    y[i] = b[i * n + s];
    BENCH_UNROLL
    for (int j = 0; j < ORDER; ++j) m[i][j] = a[(i * ORDER + j) * n + s];
  }
  BENCH_UNROLL
  for (int k = 0; k < ORDER; ++k) {
    m[k][k] = 1.0 / m[k][k];
    BENCH_UNROLL
    for (int i = k + 1; i < ORDER; ++i) {
      double factor = m[i][k] * m[k][k];
      y[i] -= factor * y[k];
      BENCH_UNROLL
      for (int j = k + 1; j < ORDER; ++j) m[i][j] -= factor * m[k][j];
    }
  }
  BENCH_UNROLL
  for (int i = ORDER - 1; i >= 0; --i) {
    BENCH_UNROLL
    for (int j = i + 1; j < ORDER; ++j) y[i] -= m[i][j] * y[j];
    y[i] *= m[i][i];
    x[i * n + s] = y[i];
  }
}

// Each pointer is to the nine entries of one matrix.
BENCH_BODY void stress_one(double* __restrict__ sigma, const double* __restrict__ f) {
  constexpr double MU = 0.75, LAMBDA = 1.5;
  double volume =
      f[0] * (f[4] * f[8] - f[5] * f[7]) - f[1] * (f[3] * f[8] - f[5] * f[6]) + f[2] * (f[3] * f[7] - f[4] * f[6]);
  double shear = MU / volume;
  BENCH_UNROLL
  for (int i = 0; i < 3; ++i) {
    BENCH_UNROLL
    for (int j = 0; j < 3; ++j) {
      double b = 0.0;
      BENCH_UNROLL
      for (int k = 0; k < 3; ++k) b += f[3 * i + k] * f[3 * j + k];
      sigma[3 * i + j] = i == j ? shear * b + (LAMBDA * (volume - 1.0) - shear) : shear * b;
    }
  }
}

#ifdef __CUDACC__
__global__ void solve_kernel(int n, double* __restrict__ x, const double* __restrict__ a,
                             const double* __restrict__ b) {
  int s = thread_x();
  if (s < n) solve_one(s, n, x, a, b);
}

void solve(int n, double* x, const double* a, const double* b) {
  solve_kernel<<<blocks(n), BLOCK, 0, stream>>>(n, x, a, b);
}

__global__ void stress_kernel(int n, double* __restrict__ sigma, const double* __restrict__ f) {
  int p = thread_x();
  if (p < n) stress_one(sigma + 9 * p, f + 9 * p);
}

void stress(int n, double* sigma, const double* f) { stress_kernel<<<blocks(n), BLOCK, 0, stream>>>(n, sigma, f); }
#else
void solve(int n, double* x, const double* a, const double* b) {
#pragma omp parallel for simd schedule(static)
  for (int s = 0; s < n; ++s) solve_one(s, n, x, a, b);
}

void stress(int n, double* sigma, const double* f) {
#pragma omp parallel for schedule(static)
  for (int p = 0; p < n; ++p) stress_one(sigma + 9 * p, f + 9 * p);
}
#endif

struct Lu {
  size_t n;
  Filled<double> a{ORDER * ORDER * n, [&](size_t at) { return uniform(0, at) + (at / n % (ORDER + 1) ? 0.0 : 5.0); }};
  Random<double> b{ORDER * n, 1};
  Array<double> x{b.len};

  explicit Lu(const Size& size) : n(size.at(0)) {}
  void call() { solve(n, x.data, a.data, b.data); }
  Digest digest() { return digest_numbers(x); }
};

struct Stress {
  size_t n;
  Filled<double> gradients{9 * n, [](size_t at) { return 0.25 * uniform(0, at) + (at % 9 % 4 ? 0.0 : 1.0); }};
  Array<double> sigma{9 * n};

  explicit Stress(const Size& size) : n(size.at(0)) {}
  void call() { stress(n, sigma.data, gradients.data); }
  Digest digest() { return digest_numbers(sigma); }
};

}  // namespace

BENCH_CASE(wide_lu_5x5, Lu)
BENCH_CASE(wide_stress_3x3, Stress)
