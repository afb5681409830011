#include "bench_cuda.h"

using namespace bench;

namespace {

__global__ void multiply(int n, double* __restrict__ c, const double* __restrict__ a, const double* __restrict__ b) {
  int i = blockIdx.y, j = blockIdx.x * blockDim.x + threadIdx.x;
  if (j >= n) return;
  double sum = 0.0;
  for (int k = 0; k < n; ++k) sum += a[i * n + k] * b[k * n + j];
  c[i * n + j] = sum;
}

__global__ void multiply_in_tiles(int n, double* __restrict__ c, const double* __restrict__ a,
                                  const double* __restrict__ b) {
  int i = blockIdx.y * blockDim.y + threadIdx.y, j = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n || j >= n) return;
  double sum = 0.0;
  for (int k = 0; k < n; ++k) sum += a[i * n + k] * b[k * n + j];
  c[i * n + j] = sum;
}

// With blocks of one row, or of 8 rows and 32 columns.
template <bool TILED>
struct Matmul {
  size_t n;
  Noise a{n * n, 0}, b{n * n, 1};
  Array<double> c{n * n};

  explicit Matmul(const Size& size) : n(size.at(0)) {}
  void call() {
    if (TILED) {
      multiply_in_tiles<<<dim3((n + 31) / 32, (n + 7) / 8), dim3(32, 8), 0, stream>>>(n, c.data, a.data, b.data);
    } else {
      multiply<<<dim3(blocks(n), n), BLOCK, 0, stream>>>(n, c.data, a.data, b.data);
    }
  }
  Digest digest() { return digest_of(c); }
};

}  // namespace

BENCH_CASE(matmul, Matmul<false>)
BENCH_CASE(matmul_tiles, Matmul<true>)
