#include "bench_openmp.h"
#include "bench_stream.h"

using namespace bench;

namespace {

struct Input : Array<double> {
  Input(size_t n, size_t seed, double sparsity) : Array<double>(n) {
#pragma omp parallel for schedule(static)
    for (size_t i = 0; i < n; ++i) data[i] = stream_input(seed, i, sparsity);
  }
};

template <Step STEP>
void loop(size_t n, double* __restrict__ a, const double* __restrict__ b, const double* __restrict__ c, double s) {
#pragma omp parallel for simd schedule(static)
  for (size_t i = 0; i < n; ++i) a[i] = stream_value<STEP>(b, c, s, i);
}

double dot(size_t n, const double* __restrict__ x, const double* __restrict__ y) {
  double total = 0.0;
#pragma omp parallel for simd schedule(static) reduction(+ : total)
  for (size_t i = 0; i < n; ++i) total += x[i] * y[i];
  return total;
}

template <Step STEP>
struct Loop {
  size_t n;
  Input b{n, 0, 0.0}, c{n, 1, 0.0};
  Array<double> a{n};

  explicit Loop(const Size& size) : n(size.at(0)) {}
  void call() { loop<STEP>(n, a.data, b.data, c.data, 0.5); }
  Digest digest() { return digest_of(a); }
};

struct Dot {
  size_t n;
  Input x{n, 0, 16.0}, y{n, 1, 16.0};
  double total = 0.0;

  explicit Dot(const Size& size) : n(size.at(0)) {}
  void call() { total = dot(n, x.data, y.data); }
  Digest digest() { return digest_of(total); }
};

}  // namespace

BENCH_CASE(stream_copy, Loop<COPY>)
BENCH_CASE(stream_mul, Loop<MUL>)
BENCH_CASE(stream_add, Loop<ADD>)
BENCH_CASE(stream_triad, Loop<TRIAD>)
BENCH_CASE(stream_dot, Dot)
