#include "bench_openmp.h"

using namespace bench;

namespace {

void triad(size_t n, double* __restrict__ a, const double* __restrict__ b, const double* __restrict__ c,
           double s) {
#pragma omp parallel for simd schedule(static)
  for (size_t i = 0; i < n; ++i) a[i] = b[i] + s * c[i];
}

struct Triad {
  size_t n;
  Noise b{n, 0}, c{n, 1};
  Array<double> a{n};

  explicit Triad(const Size& size) : n(size.at(0)) {}
  void call() { triad(n, a.data, b.data, c.data, 0.75); }
  Digest digest() { return digest_of(a); }
};

}  // namespace

BENCH_CASE(triad, Triad)
