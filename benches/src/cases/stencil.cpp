#include "bench_openmp.h"

using namespace bench;

namespace {

void laplacian(size_t nx, size_t ny, size_t nz, double* __restrict__ v, const double* __restrict__ u) {
  size_t plane = ny * nz;
#pragma omp parallel for collapse(2) schedule(static)
  for (size_t i = 1; i < nx - 1; ++i) {
    for (size_t j = 1; j < ny - 1; ++j) {
      size_t row = i * plane + j * nz;
#pragma omp simd
      for (size_t at = row + 1; at < row + nz - 1; ++at) {
        v[at] = u[at - plane] + u[at + plane] + u[at - nz] + u[at + nz] + u[at - 1] + u[at + 1] - 6.0 * u[at];
      }
    }
  }
}

struct Stencil {
  size_t nx, ny, nz;
  Noise u{nx * ny * nz, 0};
  Array<double> v{u.len};

  explicit Stencil(const Size& size) : nx(size.at(0)), ny(size.at(1)), nz(size.at(2)) {}
  void call() { laplacian(nx, ny, nz, v.data, u.data); }
  Digest digest() { return digest_of(v); }
};

}  // namespace

BENCH_CASE(stencil, Stencil)
