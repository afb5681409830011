#include "bench_cuda.h"

#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cub/device/device_reduce.cuh>

using namespace bench;

namespace {

struct Product {
  const double* __restrict__ x;
  const double* __restrict__ y;

  __host__ __device__ double operator()(int i) const { return x[i] * y[i]; }
};

struct Dot {
  size_t n;
  Noise x{n, 0}, y{n, 1};
  Mapped<double> total;
  Array<char> scratch{reduce(nullptr, 0)};

  explicit Dot(const Size& size) : n(size.at(0)) {}

  // Without memory, CUB only says how much it needs.
  size_t reduce(void* memory, size_t bytes) {
    auto products = thrust::make_transform_iterator(thrust::counting_iterator<int>(0), Product{x.data, y.data});
    check(cub::DeviceReduce::Sum(memory, bytes, products, total.data, int(n), stream));
    return bytes;
  }
  void call() {
    reduce(scratch.data, scratch.len);
    wait_for_stream();
  }
  Digest digest() { return digest_of(*total.data); }
};

}  // namespace

BENCH_CASE(dot, Dot)
