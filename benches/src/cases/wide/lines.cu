// Tridiagonal solves along the middle axis of a grid, and one matrix times many vectors. The size is the grid's
// extents, or the number of vectors and their lengths before and after.
#include "bench_wide.h"

using namespace bench;

namespace {

// One row of the forward sweep. `upper` and `x` come in with the values of the row before.
BENCH_BODY void eliminate(double a, double b, double c, double d, double& upper, double& x) {
  double pivot = 1.0 / (b - a * upper);
  upper = c * pivot;
  x = (d - a * x) * pivot;
}

#ifdef __CUDACC__
__global__ void thomas_kernel(int nx, int ny, int nz, double* __restrict__ x, double* __restrict__ upper,
                              const double* __restrict__ a, const double* __restrict__ b,
                              const double* __restrict__ c, const double* __restrict__ d) {
  int i = thread_y(), k = thread_x();
  if (i >= nx || k >= nz) return;
  double last_upper = 0.0, last_x = 0.0;
  for (int j = 0; j < ny; ++j) {
    int at = (i * ny + j) * nz + k;
    eliminate(a[at], b[at], c[at], d[at], last_upper, last_x);
    upper[at] = last_upper;
    x[at] = last_x;
  }
  for (int j = ny - 2; j >= 0; --j) {
    int at = (i * ny + j) * nz + k;
    x[at] = last_x = x[at] - upper[at] * last_x;
  }
}

void thomas(int nx, int ny, int nz, double* x, double* upper, const double* a, const double* b, const double* c,
            const double* d) {
  thomas_kernel<<<patches(1, nx, nz), PATCH, 0, stream>>>(nx, ny, nz, x, upper, a, b, c, d);
}

__global__ void matvec_kernel(int n, int inner, int m, double* __restrict__ y, const double* __restrict__ x,
                              const double* __restrict__ a) {
  int at = thread_x(), i = at / m, j = at % m;
  if (i >= n) return;
  double sum = 0.5 * y[at];
  for (int k = 0; k < inner; ++k) sum += x[i * inner + k] * a[k * m + j];
  y[at] = sum;
}

void matvec(int n, int inner, int m, double* y, const double* x, const double* a) {
  matvec_kernel<<<blocks(n * m), BLOCK, 0, stream>>>(n, inner, m, y, x, a);
}
#else
// In both kernels, the contiguous axis is innermost, so that it is vectorised.
void thomas(int nx, int ny, int nz, double* __restrict__ x, double* __restrict__ upper, const double* __restrict__ a,
            const double* __restrict__ b, const double* __restrict__ c, const double* __restrict__ d) {
  auto forward = [=](int at, double last_upper, double last_x) {
    eliminate(a[at], b[at], c[at], d[at], last_upper, last_x);
    upper[at] = last_upper;
    x[at] = last_x;
  };
#pragma omp parallel for schedule(static) firstprivate(forward)
  for (int i = 0; i < nx; ++i) {
    int first = i * ny * nz;
#pragma omp simd
    for (int at = first; at < first + nz; ++at) forward(at, 0.0, 0.0);
    for (int j = 1; j < ny; ++j) {
      int row = first + j * nz;
#pragma omp simd
      for (int at = row; at < row + nz; ++at) forward(at, upper[at - nz], x[at - nz]);
    }
    for (int j = ny - 2; j >= 0; --j) {
      int row = first + j * nz;
#pragma omp simd
      for (int at = row; at < row + nz; ++at) x[at] -= upper[at] * x[at + nz];
    }
  }
}

void matvec(int n, int inner, int m, double* __restrict__ y, const double* __restrict__ x,
            const double* __restrict__ a) {
#pragma omp parallel for schedule(static)
  for (int i = 0; i < n; ++i) {
#pragma omp simd
    for (int j = 0; j < m; ++j) y[i * m + j] *= 0.5;
    for (int k = 0; k < inner; ++k) {
      double factor = x[i * inner + k];
#pragma omp simd
      for (int j = 0; j < m; ++j) y[i * m + j] += factor * a[k * m + j];
    }
  }
}
#endif

struct Tridiagonal {
  size_t nx, ny, nz, len = nx * ny * nz;
  Random<double> a{len, 0, -1.0, 0.0}, b{len, 1, 3.0, 4.0}, c{len, 2, -1.0, 0.0}, d{len, 3};
  Array<double> upper{len}, x{len};

  explicit Tridiagonal(const Size& size) : nx(size.at(0)), ny(size.at(1)), nz(size.at(2)) {}
  void call() { thomas(nx, ny, nz, x.data, upper.data, a.data, b.data, c.data, d.data); }
  Digest digest() { return digest_numbers(x); }
};

struct Matvec {
  size_t n, inner, m;
  Random<double> x{n * inner, 0}, a{inner * m, 1, -1.0, 1.0};
  Array<double> y{n * m};

  explicit Matvec(const Size& size) : n(size.at(0)), inner(size.at(1)), m(size.at(2)) {}
  void call() { matvec(n, inner, m, y.data, x.data, a.data); }
  Digest digest() { return digest_numbers(y); }
};

}  // namespace

BENCH_CASE(wide_tridiagonal, Tridiagonal)
BENCH_CASE(wide_matvec, Matvec)
