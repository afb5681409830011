#include "bench_cuda.h"

using namespace bench;

namespace {

__global__ void count(size_t n, double* __restrict__ counters) {
  size_t i = thread_index();
  if (i < n) counters[i] += 1.0;
}

struct Launch {
  size_t n;
  Array<double> counters{n};

  explicit Launch(const Size& size) : n(size.at(0)) {}
  void call() { count<<<blocks(n), n < BLOCK ? n : BLOCK, 0, stream>>>(n, counters.data); }
  Digest digest() { return digest_of(counters); }
};

}  // namespace

BENCH_CASE(launch, Launch)
