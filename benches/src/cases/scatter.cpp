#include <omp.h>
#include <ucontext.h>

#include <algorithm>
#include <functional>
#include <memory>

#include "bench_openmp.h"

using namespace bench;

namespace {

template <class T, bool SKEWED>
void with_atomics(size_t n, T* bins, unsigned bits) {
#pragma omp parallel for schedule(static)
  for (size_t i = 0; i < n; ++i) {
#pragma omp atomic
    bins[cell(i, bits, SKEWED)] += T(1);
  }
}

template <class T, bool SKEWED>
void with_reduction(size_t n, T* bins, unsigned bits) {
#pragma omp parallel for schedule(static) reduction(+ : bins[ : size_t(1) << bits])
  for (size_t i = 0; i < n; ++i) bins[cell(i, bits, SKEWED)] += T(1);
}

// OpenMP keeps each thread's copy on its stack, and OMP_STACKSIZE does not reach the calling thread.
void on_large_stack(std::function<void()> work) {
  constexpr size_t BYTES = 160 << 20;
  static std::unique_ptr<char[]> stack(new char[BYTES]);
  static std::function<void()> pending;
  pending = std::move(work);
  ucontext_t caller, callee;
  getcontext(&callee);
  callee.uc_stack.ss_sp = stack.get();
  callee.uc_stack.ss_size = BYTES;
  callee.uc_link = &caller;
  makecontext(&callee, [] { pending(); }, 0);
  swapcontext(&caller, &callee);
}

// The lesser time of two calls.
double seconds(const std::function<void()>& work) {
  double best = INFINITY;
  for (int k = 0; k < 2; ++k) {
    double start = omp_get_wtime();
    work();
    best = std::min(best, omp_get_wtime() - start);
  }
  return best;
}

// Uses whichever of the two is faster at its size.
template <class T, bool SKEWED>
struct Histogram {
  size_t n;
  unsigned bits;
  Array<T> bins;
  bool uses_atomics;

  explicit Histogram(const Size& size) : n(size.at(0)), bits(std::ilogb(size.at(1))), bins(size.at(1)) {
    Array<T> trial(bins.len);
    // The time of atomics grows with their number, and on few bins all would take seconds.
    uses_atomics = 16 * seconds([&] { with_atomics<T, SKEWED>(n / 16, trial.data, bits); }) <
                   seconds([&] { reduce(trial.data); });
  }
  void reduce(T* into) {
    on_large_stack([=] { with_reduction<T, SKEWED>(n, into, bits); });
  }
  void call() { uses_atomics ? with_atomics<T, SKEWED>(n, bins.data, bits) : reduce(bins.data); }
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
