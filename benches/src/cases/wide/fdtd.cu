// One step of Maxwell's equations on Yee's staggered grid. The size is the grid's extents.
#include "bench_wide.h"

using namespace bench;

namespace {

constexpr double COURANT = 0.5;

// Subtracts the curl of b from a, by differences in the direction STEP: 1 updates H, and -1 updates E.
template <int STEP>
BENCH_BODY void curl(int at, int plane, int row, double* __restrict__ ax, double* __restrict__ ay,
                     double* __restrict__ az, const double* __restrict__ bx, const double* __restrict__ by,
                     const double* __restrict__ bz) {
  int x = at + STEP * plane, y = at + STEP * row, z = at + STEP;
  ax[at] -= COURANT * ((bz[y] - bz[at]) - (by[z] - by[at]));
  ay[at] -= COURANT * ((bx[z] - bx[at]) - (bz[x] - bz[at]));
  az[at] -= COURANT * ((by[x] - by[at]) - (bx[y] - bx[at]));
}

// The first index that is updated on each axis.
template <int STEP>
constexpr int FIRST = STEP < 0 ? 1 : 0;

#ifdef __CUDACC__
template <int STEP>
__global__ void update_kernel(int ny, int nz, double* __restrict__ ax, double* __restrict__ ay,
                              double* __restrict__ az, const double* __restrict__ bx, const double* __restrict__ by,
                              const double* __restrict__ bz) {
  int i = blockIdx.z + FIRST<STEP>, j = thread_y(), k = thread_x();
  if (FIRST<STEP> <= j && j < ny - 1 && FIRST<STEP> <= k && k < nz - 1) {
    curl<STEP>((i * ny + j) * nz + k, ny * nz, nz, ax, ay, az, bx, by, bz);
  }
}

template <int STEP>
void update(int nx, int ny, int nz, double* ax, double* ay, double* az, const double* bx, const double* by,
            const double* bz) {
  update_kernel<STEP><<<patches(nx - 1 - FIRST<STEP>, ny, nz), PATCH, 0, stream>>>(ny, nz, ax, ay, az, bx, by, bz);
}
#else
template <int STEP>
void update(int nx, int ny, int nz, double* ax, double* ay, double* az, const double* bx, const double* by,
            const double* bz) {
#pragma omp parallel for collapse(2) schedule(static)
  for (int i = FIRST<STEP>; i < nx - 1; ++i) {
    for (int j = FIRST<STEP>; j < ny - 1; ++j) {
#pragma omp simd
      for (int k = FIRST<STEP>; k < nz - 1; ++k) curl<STEP>((i * ny + j) * nz + k, ny * nz, nz, ax, ay, az, bx, by, bz);
    }
  }
}
#endif

struct Fdtd {
  size_t nx, ny, nz, len = nx * ny * nz;
  Array<double> ex{len}, ey{len}, ez{len};
  Random<double> hx{len, 0, -1.0, 1.0}, hy{len, 1, -1.0, 1.0}, hz{len, 2, -1.0, 1.0};

  explicit Fdtd(const Size& size) : nx(size.at(0)), ny(size.at(1)), nz(size.at(2)) {}
  void call() {
    update<1>(nx, ny, nz, hx.data, hy.data, hz.data, ex.data, ey.data, ez.data);
    update<-1>(nx, ny, nz, ex.data, ey.data, ez.data, hx.data, hy.data, hz.data);
  }
  Digest digest() { return digest_numbers(ex) + (digest_numbers(ey) + digest_numbers(ez)); }
};

}  // namespace

BENCH_CASE(wide_fdtd, Fdtd)
