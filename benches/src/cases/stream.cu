#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cub/device/device_reduce.cuh>

#include "bench_cuda.h"
#include "bench_stream.h"

using namespace bench;

namespace {

template <class T>
__global__ void fill(T* x, size_t n, size_t seed, double sparsity) {
  size_t i = thread_index();
  if (i < n) x[i] = stream_input(seed, i, sparsity);
}

template <class T>
struct Input : Array<T> {
  Input(size_t n, size_t seed, double sparsity) : Array<T>(n) { fill<<<blocks(n), BLOCK, 0, stream>>>(this->data, n, seed, sparsity); }
};

template <Step STEP, class T>
__global__ void loop(size_t n, T* __restrict__ a, const T* __restrict__ b, const T* __restrict__ c, T s) {
  size_t i = thread_index();
  if (i < n) a[i] = stream_value<STEP>(b, c, s, i);
}

template <Step STEP, class T>
struct Loop {
  size_t n;
  Input<T> b{n, 0, 0.0}, c{n, 1, 0.0};
  Array<T> a{n};

  explicit Loop(const Size& size) : n(size.at(0)) {}
  void call() { loop<STEP><<<blocks(n), BLOCK, 0, stream>>>(n, a.data, b.data, c.data, T(0.5)); }
  Digest digest() { return digest_of(a); }
};

template <class T>
struct Product {
  const T* __restrict__ x;
  const T* __restrict__ y;

  __host__ __device__ T operator()(int i) const { return x[i] * y[i]; }
};

template <class T>
struct Dot {
  size_t n;
  Input<T> x{n, 0, 16.0}, y{n, 1, 16.0};
  Mapped<T> total;
  Array<char> scratch{reduce(nullptr, 0)};

  explicit Dot(const Size& size) : n(size.at(0)) {}

  // Without memory, CUB only says how much it needs.
  size_t reduce(void* memory, size_t bytes) {
    auto products = thrust::make_transform_iterator(thrust::counting_iterator<int>(0), Product<T>{x.data, y.data});
    check(cub::DeviceReduce::Sum(memory, bytes, products, total.data, int(n), stream));
    return bytes;
  }
  void call() {
    reduce(scratch.data, scratch.len);
    wait_for_stream();
  }
  Digest digest() { return digest_of(double(*total.data)); }
};

}  // namespace

BENCH_CASE(stream_copy, Loop<COPY, double>)
BENCH_CASE(stream_mul, Loop<MUL, double>)
BENCH_CASE(stream_add, Loop<ADD, double>)
BENCH_CASE(stream_triad, Loop<TRIAD, double>)
BENCH_CASE(stream_copy_f32, Loop<COPY, float>)
BENCH_CASE(stream_mul_f32, Loop<MUL, float>)
BENCH_CASE(stream_add_f32, Loop<ADD, float>)
BENCH_CASE(stream_triad_f32, Loop<TRIAD, float>)
BENCH_CASE(stream_dot, Dot<double>)
BENCH_CASE(stream_dot_f32, Dot<float>)
