#include "bench_cuda.h"

#include <cub/device/device_reduce.cuh>

using namespace bench;

namespace {

struct Sum {
  size_t n;
  Noise x{n, 0};
  Mapped<double> total;
  Array<char> scratch{reduce(nullptr, 0)};

  explicit Sum(const Size& size) : n(size.at(0)) {}

  // Without memory, CUB only says how much it needs.
  size_t reduce(void* memory, size_t bytes) {
    check(cub::DeviceReduce::Sum(memory, bytes, x.data, total.data, int(n), stream));
    return bytes;
  }
  void call() {
    reduce(scratch.data, scratch.len);
    wait_for_stream();
  }
  Digest digest() { return digest_of(*total.data); }
};

}  // namespace

BENCH_CASE(sum, Sum)
