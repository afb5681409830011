// A Laplacian of radius 4, a 27-point operator, and a Laplacian in four dimensions. The size is the grid's extents.
#include "bench_wide.h"

using namespace bench;

namespace {

struct Radius4 {
  static constexpr int RADIUS = 4;

  static BENCH_BODY double value(int at, int plane, int row, const double* __restrict__ u) {
    constexpr double SECOND[] = {-205.0 / 72.0, 8.0 / 5.0, -1.0 / 5.0, 8.0 / 315.0, -1.0 / 560.0};
    double sum = 3.0 * SECOND[0] * u[at];
    BENCH_UNROLL
    for (int r = 1; r <= RADIUS; ++r) {
      double x = u[at - r * plane] + u[at + r * plane], y = u[at - r * row] + u[at + r * row];
      sum += SECOND[r] * (x + y + (u[at - r] + u[at + r]));
    }
    return sum;
  }
};

struct Points27 {
  static constexpr int RADIUS = 1;

  static BENCH_BODY double value(int at, int plane, int row, const double* __restrict__ u) {
    constexpr double CUBE[] = {-128.0 / 30.0, 14.0 / 30.0, 3.0 / 30.0, 1.0 / 30.0};
    double sum = 0.0;
    BENCH_UNROLL
    for (int a = -1; a <= 1; ++a) {
      BENCH_UNROLL
      for (int b = -1; b <= 1; ++b) {
        BENCH_UNROLL
        for (int c = -1; c <= 1; ++c) sum += CUBE[a * a + b * b + c * c] * u[at + a * plane + b * row + c];
      }
    }
    return sum;
  }
};

BENCH_BODY void laplacian_4d(int t, int i, int j, int k, int nx, int ny, int nz, double* __restrict__ v,
                             const double* __restrict__ u) {
  int plane = ny * nz, cube = nx * plane, at = t * cube + i * plane + j * nz + k;
  v[at] = u[at - cube] + u[at + cube] + u[at - plane] + u[at + plane] + u[at - nz] + u[at + nz] + u[at - 1] +
          u[at + 1] - 8.0 * u[at];
}

#ifdef __CUDACC__
template <class S>
__global__ void apply_kernel(int nx, int ny, int nz, double* __restrict__ v, const double* __restrict__ u) {
  int i = blockIdx.z + S::RADIUS, j = thread_y(), k = thread_x(), at = (i * ny + j) * nz + k;
  if (inside(j, ny, S::RADIUS) && inside(k, nz, S::RADIUS)) v[at] = S::value(at, ny * nz, nz, u);
}

template <class S>
void apply(int nx, int ny, int nz, double* v, const double* u) {
  apply_kernel<S><<<patches(nx - 2 * S::RADIUS, ny, nz), PATCH, 0, stream>>>(nx, ny, nz, v, u);
}

__global__ void apply_4d_kernel(int nx, int ny, int nz, double* __restrict__ v, const double* __restrict__ u) {
  int t = blockIdx.z / (nx - 2) + 1, i = blockIdx.z % (nx - 2) + 1, j = thread_y(), k = thread_x();
  if (inside(j, ny, 1) && inside(k, nz, 1)) laplacian_4d(t, i, j, k, nx, ny, nz, v, u);
}

void apply_4d(int nt, int nx, int ny, int nz, double* v, const double* u) {
  apply_4d_kernel<<<patches((nt - 2) * (nx - 2), ny, nz), PATCH, 0, stream>>>(nx, ny, nz, v, u);
}
#else
template <class S>
void apply(int nx, int ny, int nz, double* __restrict__ v, const double* __restrict__ u) {
#pragma omp parallel for collapse(2) schedule(static)
  for (int i = S::RADIUS; i < nx - S::RADIUS; ++i) {
    for (int j = S::RADIUS; j < ny - S::RADIUS; ++j) {
      int row = (i * ny + j) * nz;
#pragma omp simd
      for (int k = S::RADIUS; k < nz - S::RADIUS; ++k) v[row + k] = S::value(row + k, ny * nz, nz, u);
    }
  }
}

void apply_4d(int nt, int nx, int ny, int nz, double* __restrict__ v, const double* __restrict__ u) {
#pragma omp parallel for collapse(3) schedule(static)
  for (int t = 1; t < nt - 1; ++t) {
    for (int i = 1; i < nx - 1; ++i) {
      for (int j = 1; j < ny - 1; ++j) {
#pragma omp simd
        for (int k = 1; k < nz - 1; ++k) laplacian_4d(t, i, j, k, nx, ny, nz, v, u);
      }
    }
  }
}
#endif

template <class S>
struct Rank3 {
  size_t nx, ny, nz;
  Random<double> u{nx * ny * nz, 0};
  Array<double> v{u.len};

  explicit Rank3(const Size& size) : nx(size.at(0)), ny(size.at(1)), nz(size.at(2)) {}
  void call() { apply<S>(nx, ny, nz, v.data, u.data); }
  Digest digest() { return digest_numbers(v); }
};

struct Rank4 {
  size_t nt, nx, ny, nz;
  Random<double> u{nt * nx * ny * nz, 0};
  Array<double> v{u.len};

  explicit Rank4(const Size& size) : nt(size.at(0)), nx(size.at(1)), ny(size.at(2)), nz(size.at(3)) {}
  void call() { apply_4d(nt, nx, ny, nz, v.data, u.data); }
  Digest digest() { return digest_numbers(v); }
};

}  // namespace

BENCH_CASE(wide_radius_4, Rank3<Radius4>)
BENCH_CASE(wide_27_points, Rank3<Points27>)
BENCH_CASE(wide_stencil_4d, Rank4)
