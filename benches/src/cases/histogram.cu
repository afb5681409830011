#include "bench_cuda.h"

using namespace bench;

namespace {

__global__ void deposit(size_t n, double* __restrict__ bins, unsigned mask) {
  size_t i = thread_index();
  if (i < n) atomicAdd(&bins[hash(i) & mask], 1.0);
}

struct Histogram {
  size_t n;
  Array<double> bins;

  explicit Histogram(const Size& size) : n(size.at(0)), bins(size.at(1)) {}
  void call() { deposit<<<blocks(n), BLOCK, 0, stream>>>(n, bins.data, bins.len - 1); }
  Digest digest() { return digest_of(bins); }
};

}  // namespace

BENCH_CASE(histogram, Histogram)
