// link: -lcusparse -lcublas
#include <optional>
#include <vector>

#include "bench_libraries.h"

using namespace bench;

namespace {

// The scalars stay on the device, as in einkorn's solver.
enum { OLD, NEW, CURVATURE, ALPHA, MINUS_ALPHA, BETA, ONE, SCALARS };

__global__ void set_alpha(double* s) {
  s[OLD] = s[NEW];
  s[ALPHA] = s[OLD] / s[CURVATURE];
  s[MINUS_ALPHA] = -s[ALPHA];
  s[ONE] = 1.0;
}

__global__ void set_beta(double* s) { s[BETA] = s[NEW] / s[OLD]; }

struct Cg : Blas {
  int side, n = side * side * side, len = 7 * n - 6 * side * side;
  Array<int> offsets{size_t(n) + 1}, columns{size_t(len)};
  Array<double> values{size_t(len)}, x{size_t(n)}, r{size_t(n)}, p{size_t(n)}, q{size_t(n)}, s{SCALARS};
  Noise b{size_t(n), 0};
  std::optional<SparseProduct> product;

  explicit Cg(const Size& size) : side(int(size.at(0))) {
    std::vector<int> starts{0}, places;
    std::vector<double> entries;
    for (int row = 0; row < n; row++) {
      for (int step : {-side * side, -side, -1, 0, 1, side, side * side}) {
        if (step != 0 && row / abs(step) % side == (step < 0 ? 0 : side - 1)) continue;
        places.push_back(row + step);
        entries.push_back(step == 0 ? 6.0 : -1.0);
      }
      starts.push_back(int(places.size()));
    }
    check(cudaMemcpyAsync(offsets.data, starts.data(), starts.size() * sizeof(int), cudaMemcpyDefault, stream));
    check(cudaMemcpyAsync(columns.data, places.data(), places.size() * sizeof(int), cudaMemcpyDefault, stream));
    check(cudaMemcpyAsync(values.data, entries.data(), entries.size() * sizeof(double), cudaMemcpyDefault, stream));
    wait_for_stream();

    ok(cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_DEVICE));
    product.emplace(offsets, columns, values, p, q);
  }
  void call() {
    check(cudaMemsetAsync(x.data, 0, n * sizeof(double), stream));
    ok(cublasDcopy(blas, n, b.data, 1, r.data, 1));
    ok(cublasDcopy(blas, n, b.data, 1, p.data, 1));
    ok(cublasDdot(blas, n, r.data, 1, r.data, 1, s.data + NEW));
    for (int k = 0; k < 16; k++) {
      product->run();
      ok(cublasDdot(blas, n, p.data, 1, q.data, 1, s.data + CURVATURE));
      set_alpha<<<1, 1, 0, stream>>>(s.data);
      ok(cublasDaxpy(blas, n, s.data + ALPHA, p.data, 1, x.data, 1));
      ok(cublasDaxpy(blas, n, s.data + MINUS_ALPHA, q.data, 1, r.data, 1));
      ok(cublasDdot(blas, n, r.data, 1, r.data, 1, s.data + NEW));
      set_beta<<<1, 1, 0, stream>>>(s.data);
      // p = beta p + r in one pass.
      ok(cublasDgeam(blas, CUBLAS_OP_N, CUBLAS_OP_N, side * side, side, s.data + BETA, p.data, side * side, s.data + ONE, r.data,
                     side * side, p.data, side * side));
    }
  }
  Digest digest() { return digest_of(x); }
};

}  // namespace

BENCH_CASE(cg, Cg)
