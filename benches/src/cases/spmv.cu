#include "bench_cuda.h"

using namespace bench;

namespace {

__global__ void make(size_t n, size_t width, unsigned* offsets, unsigned* columns) {
  size_t k = thread_index();
  if (k <= n) offsets[k] = unsigned(k * width);
  if (k < n * width) columns[k] = unsigned((k / width + k % width % 3 + k % width / 3 * 500) % n);
}

template <unsigned LANES>
__global__ void spmv(unsigned n, double* __restrict__ y, const unsigned* __restrict__ offsets,
                     const unsigned* __restrict__ columns, const double* __restrict__ values,
                     const double* __restrict__ x) {
  unsigned row = blockIdx.x * (BLOCK / LANES) + threadIdx.x / LANES, lane = threadIdx.x % LANES;
  double sum = 0.0;
  if (row < n) {
    for (unsigned k = offsets[row] + lane, end = offsets[row + 1]; k < end; k += LANES) sum += values[k] * x[columns[k]];
  }
  for (unsigned distance = LANES / 2; distance > 0; distance /= 2) sum += __shfl_down_sync(~0u, sum, distance, LANES);
  if (row < n && lane == 0) y[row] = sum;
}

struct Spmv {
  size_t n, width;
  Array<unsigned> offsets{n + 1}, columns{n * width};
  Noise values{n * width, 0}, x{n, 1};
  Array<double> y{n};

  explicit Spmv(const Size& size) : n(size.at(0)), width(size.at(1)) {
    make<<<blocks(n * width + 1), BLOCK, 0, stream>>>(n, width, offsets.data, columns.data);
  }
  template <unsigned LANES>
  void launch() {
    spmv<LANES><<<blocks(n * LANES), BLOCK, 0, stream>>>(unsigned(n), y.data, offsets.data, columns.data, values.data, x.data);
  }
  // For each length, the lanes that are fastest on an H100.
  void call() { width < 16 ? launch<2>() : width < 64 ? launch<4>() : launch<32>(); }
  Digest digest() { return digest_of(y); }
};

}  // namespace

BENCH_CASE(spmv, Spmv)
BENCH_CASE(spmv_without_hints, Spmv)
