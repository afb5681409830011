#include "bench_openmp.h"

using namespace bench;

namespace {

void count(size_t n, double* __restrict__ counters) {
#pragma omp parallel for simd schedule(static)
  for (size_t i = 0; i < n; ++i) counters[i] += 1.0;
}

struct Launch {
  size_t n;
  Array<double> counters{n};

  explicit Launch(const Size& size) : n(size.at(0)) {}
  void call() { count(n, counters.data); }
  Digest digest() { return digest_of(counters); }
};

}  // namespace

BENCH_CASE(launch, Launch)
