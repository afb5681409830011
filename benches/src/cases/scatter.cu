#include "bench_cuda.h"

using namespace bench;

namespace {

template <class T, bool SKEWED>
__global__ void deposit(size_t n, T* __restrict__ bins, unsigned bits) {
  size_t i = thread_index();
  if (i < n) atomicAdd(&bins[cell(i, bits, SKEWED)], T(1));
}

template <class T, bool SKEWED>
struct Histogram {
  size_t n;
  unsigned bits;
  Array<T> bins;

  explicit Histogram(const Size& size) : n(size.at(0)), bits(std::ilogb(size.at(1))), bins(size.at(1)) {}
  void call() { deposit<T, SKEWED><<<blocks(n), BLOCK, 0, stream>>>(n, bins.data, bits); }
  Digest digest() { return digest_of(bins); }
};

using F64Uniform = Histogram<double, false>;
using F64Skewed = Histogram<double, true>;
using U32Uniform = Histogram<unsigned, false>;
using U32Skewed = Histogram<unsigned, true>;

}  // namespace

BENCH_CASE(scatter_f64_uniform, F64Uniform)
BENCH_CASE(scatter_f64_skewed, F64Skewed)
BENCH_CASE(scatter_u32_uniform, U32Uniform)
BENCH_CASE(scatter_u32_skewed, U32Skewed)
