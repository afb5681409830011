#include "bench_cuda.h"

using namespace bench;

namespace {

// The grid of threads includes the boundary, so that each warp starts on an aligned address.
__global__ void laplacian(int nx, int ny, int nz, double* __restrict__ v, const double* __restrict__ u) {
  int i = blockIdx.z, j = blockIdx.y, k = blockIdx.x * blockDim.x + threadIdx.x;
  bool interior = 0 < i && i < nx - 1 && 0 < j && j < ny - 1 && 0 < k && k < nz - 1;
  if (interior) {
    int plane = ny * nz, at = i * plane + j * nz + k;
    v[at] = u[at - plane] + u[at + plane] + u[at - nz] + u[at + nz] + u[at - 1] + u[at + 1] - 6.0 * u[at];
  }
}

struct Stencil {
  size_t nx, ny, nz;
  Noise u{nx * ny * nz, 0};
  Array<double> v{u.len};

  explicit Stencil(const Size& size) : nx(size.at(0)), ny(size.at(1)), nz(size.at(2)) {}
  void call() { laplacian<<<dim3(blocks(nz), ny, nx), BLOCK, 0, stream>>>(nx, ny, nz, v.data, u.data); }
  Digest digest() { return digest_of(v); }
};

}  // namespace

BENCH_CASE(stencil, Stencil)
