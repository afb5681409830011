// link: -lcublas -lcufft -lcusparse
// NVIDIA's libraries, called directly. Plans, buffers and analyses are made once.
#include <cufft.h>

#include <algorithm>

#include "bench_libraries.h"
#include "bench_portable.h"

using namespace bench;

namespace {

template <class Value>
auto table(size_t len, Value value) {
  std::vector<decltype(value(len))> all(len);
  for (size_t i = 0; i < len; ++i) all[i] = value(i);
  return all;
}

constexpr double ONE = 1.0, ZERO = 0.0;

struct Gemm : Blas {
  size_t n;
  Noise a{n * n, 0}, b{n * n, 1};
  Array<double> c{n * n};

  explicit Gemm(const Size& size) : n(size.at(0)) {}
  // The matrices are row-major, so the factors change places.
  void call() { ok(cublasDgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &ONE, b.data, n, a.data, n, &ZERO, c.data, n)); }
  Digest digest() { return digest_of(c); }
};

struct Cube {
  size_t n;
  Noise x{2 * n * n * n, 0};
  Array<double> y{x.len};
  cufftHandle plan;

  explicit Cube(const Size& size) : n(size.at(0)) {
    ok(cufftPlan3d(&plan, n, n, n, CUFFT_Z2Z));
    ok(cufftSetStream(plan, stream));
  }
  ~Cube() { cufftDestroy(plan); }
  void call() { ok(cufftExecZ2Z(plan, reinterpret_cast<double2*>(x.data), reinterpret_cast<double2*>(y.data), CUFFT_FORWARD)); }
  Digest digest() { return digest_of(y); }
};

// cuBLAS overwrites its inputs. To spare it a copy of them, each call works on the results of the last. So the solution that is compared
// comes from a call before the timed ones. That favours cuBLAS, which then swaps few rows. Nor does it wait to learn of failures.
struct Systems : Blas {
  size_t count, n;
  // Each matrix is column-major.
  Filled<double> a{count * n * n, [&](size_t at) {
    size_t k = at - at % (n * n) + at % n * n + at / n % n;
    return uniform(0, k) + (k % n == (k / n + k / (n * n)) % n ? n : 0);
  }};
  Noise b{count * n, 1};
  Array<double> first{b.len};
  Filled<double*> matrices{count, [&](size_t s) { return a.data + s * n * n; }};
  Filled<double*> vectors{count, [&](size_t s) { return b.data + s * n; }};
  Array<int> pivots{count * n}, failures{count};

  explicit Systems(const Size& size) : count(size.at(0)), n(size.at(1)) {
    call();
    check(cudaMemcpyAsync(first.data, b.data, b.len * sizeof(double), cudaMemcpyDeviceToDevice, stream));
  }
  void call() {
    int failure;
    ok(cublasDgetrfBatched(blas, n, matrices.data, n, pivots.data, failures.data, count));
    ok(cublasDgetrsBatched(blas, CUBLAS_OP_N, n, 1, matrices.data, n, pivots.data, vectors.data, n, &failure, count));
  }
  Digest digest() { return digest_of(first); }
};

struct Pattern {
  std::vector<int> offsets{0}, columns;

  template <class OfRow>
  Pattern(size_t n, OfRow of_row) {
    for (size_t row = 0; row < n; ++row) {
      auto own = of_row(row);
      std::sort(own.begin(), own.end());
      columns.insert(columns.end(), own.begin(), std::unique(own.begin(), own.end()));
      offsets.push_back(columns.size());
    }
  }
};

Pattern stencil(size_t n) {
  return {n * n * n, [=](size_t row) {
            auto along = [=](size_t step, size_t k) { return (row / step + k % 3 + n - 1) % n * step; };
            return table(27, [=](size_t k) { return along(n * n, k / 9) + along(n, k / 3) + along(1, k); });
          }};
}

Pattern graph(size_t n) {
  return {n, [=](size_t row) {
            return table(std::min(size_t(4.0 / (1.0 - uniform(2, row))), (n + 15) / 16), [=](size_t k) {
              double share = uniform(3, hash(row) + k);
              return size_t(share * share * n);
            });
          }};
}

template <Pattern (*MAKE)(size_t)>
struct Sparse {
  Pattern pattern;
  size_t n = pattern.offsets.size() - 1;
  Filled<int> offsets{n + 1, [&](size_t i) { return pattern.offsets[i]; }};
  Filled<int> columns{pattern.columns.size(), [&](size_t k) { return pattern.columns[k]; }};
  Noise values{columns.len, 0}, x{n, 1};
  Array<double> y{n};
  SparseProduct product{offsets, columns, values, x, y};

  explicit Sparse(const Size& size) : pattern(MAKE(size.at(0))) {}
  void call() { product.run(); }
  Digest digest() { return digest_of(y); }
};

}  // namespace

BENCH_CASE(gemm, Gemm)
BENCH_CASE(portable_gemm, Gemm)
BENCH_CASE(fft_3d, Cube)
BENCH_CASE(portable_fft_3d, Cube)
BENCH_CASE(batched_lu, Systems)
BENCH_CASE(csr_stencil, Sparse<stencil>)
BENCH_CASE(csr_graph, Sparse<graph>)
