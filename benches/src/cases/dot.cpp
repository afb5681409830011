#include "bench_openmp.h"

using namespace bench;

namespace {

double dot(size_t n, const double* __restrict__ x, const double* __restrict__ y) {
  double total = 0.0;
#pragma omp parallel for simd schedule(static) reduction(+ : total)
  for (size_t i = 0; i < n; ++i) total += x[i] * y[i];
  return total;
}

struct Dot {
  size_t n;
  Noise x{n, 0}, y{n, 1};
  double total = 0.0;

  explicit Dot(const Size& size) : n(size.at(0)) {}
  void call() { total = dot(n, x.data, y.data); }
  Digest digest() { return digest_of(total); }
};

}  // namespace

BENCH_CASE(dot, Dot)
