// Jacobi's 5-point iteration, as one sweep and as a chain. The size is the grid's two extents.
#include "bench_wide.h"

using namespace bench;

namespace {

constexpr int SWEEPS = 20;

template <class T>
BENCH_BODY T relaxed(int at, int m, const T* __restrict__ u, const T* __restrict__ f) {
  return T(0.25) * (u[at - m] + u[at + m] + u[at - 1] + u[at + 1] + f[at]);
}

#ifdef __CUDACC__
template <class T>
__global__ void sweep_kernel(int n, int m, T* __restrict__ v, const T* __restrict__ u, const T* __restrict__ f) {
  int i = thread_y(), j = thread_x();
  if (inside(i, n, 1) && inside(j, m, 1)) v[i * m + j] = relaxed(i * m + j, m, u, f);
}

template <class T>
void sweep(int n, int m, T* v, const T* u, const T* f) {
  sweep_kernel<<<patches(1, n, m), PATCH, 0, stream>>>(n, m, v, u, f);
}
#else
template <class T>
void sweep(int n, int m, T* __restrict__ v, const T* __restrict__ u, const T* __restrict__ f) {
#pragma omp parallel for schedule(static)
  for (int i = 1; i < n - 1; ++i) {
#pragma omp simd
    for (int j = 1; j < m - 1; ++j) v[i * m + j] = relaxed(i * m + j, m, u, f);
  }
}
#endif

struct Sweep {
  size_t n, m;
  Random<float> u{n * m, 0}, f{n * m, 1, -1.0, 1.0};
  Array<float> v{n * m};

  explicit Sweep(const Size& size) : n(size.at(0)), m(size.at(1)) {}
  void call() { sweep(n, m, v.data, u.data, f.data); }
  Digest digest() { return digest_numbers(v); }
};

struct Chain {
  size_t n, m;
  Random<double> u{n * m, 0}, v{n * m, 0}, f{n * m, 1, -1.0, 1.0};

  explicit Chain(const Size& size) : n(size.at(0)), m(size.at(1)) {}
  void call() {
    for (int k = 0; k < SWEEPS; ++k) {
      sweep(n, m, v.data, u.data, f.data);
      std::swap(u.data, v.data);
    }
  }
  Digest digest() { return digest_numbers(u); }
};

}  // namespace

BENCH_CASE(wide_jacobi_f32, Sweep)
BENCH_CASE(wide_jacobi_chain, Chain)
BENCH_CASE(chain, Chain)
