// The sum, minimum and maximum of a grid's interior, and the least element with its index. The size is the extents.
#include "bench_wide.h"

#ifdef __CUDACC__
#include <cub/block/block_reduce.cuh>
#include <cub/device/device_reduce.cuh>
#endif

using namespace bench;

namespace {

struct Summary {
  double sum, least, greatest;
};

BENCH_BODY Summary no_summary() { return {0.0, INFINITY, -INFINITY}; }

Digest digest_summary(Summary s) { return digest_of(s.sum) + (digest_of(s.least) + digest_of(s.greatest)); }

#ifdef __CUDACC__
struct Merge {
  __device__ Summary operator()(Summary a, Summary b) const {
    return {a.sum + b.sum, fmin(a.least, b.least), fmax(a.greatest, b.greatest)};
  }
};

// The rows of a block. Each of its eight warps takes four.
constexpr int ROWS = 32;

__global__ void summarise(int ny, int nz, Summary* __restrict__ parts, const double* __restrict__ u) {
  using Reduce = cub::BlockReduce<Summary, BLOCK>;
  __shared__ Reduce::TempStorage storage;
  int i = blockIdx.y + 1, first = 1 + blockIdx.x * ROWS, end = min(first + ROWS, ny - 1);
  Summary own = no_summary();
  for (int j = first + threadIdx.x / 32; j < end; j += BLOCK / 32) {
    for (int k = 1 + threadIdx.x % 32; k < nz - 1; k += 32) {
      double value = u[(i * ny + j) * nz + k];
      own = Merge()(own, {value, value, value});
    }
  }
  Summary all = Reduce(storage).Reduce(own, Merge());
  if (threadIdx.x == 0) parts[blockIdx.y * gridDim.x + blockIdx.x] = all;
}

struct Statistics {
  size_t nx, ny, nz;
  Random<double> u{nx * ny * nz, 0, -1.0, 1.0};
  dim3 grid = dim3((ny - 2 + ROWS - 1) / ROWS, nx - 2);
  Array<Summary> parts{size_t(grid.x) * grid.y};
  Mapped<Summary> result;
  Array<char> scratch{reduce(nullptr, 0)};

  explicit Statistics(const Size& size) : nx(size.at(0)), ny(size.at(1)), nz(size.at(2)) {}

  // Without memory, CUB only says how much it needs.
  size_t reduce(void* memory, size_t bytes) {
    int n = parts.len;
    check(cub::DeviceReduce::Reduce(memory, bytes, parts.data, result.data, n, Merge(), no_summary(), stream));
    return bytes;
  }
  void call() {
    summarise<<<grid, BLOCK, 0, stream>>>(ny, nz, parts.data, u.data);
    reduce(scratch.data, scratch.len);
    wait_for_stream();
  }
  Digest digest() { return digest_summary(*result.data); }
};

struct MinLoc {
  Random<double> x;
  Mapped<double> least;
  Mapped<int64_t> index;
  Array<char> scratch{reduce(nullptr, 0)};

  explicit MinLoc(const Size& size) : x(size.at(0), 0, 1.0, 2.0) {}
  size_t reduce(void* memory, size_t bytes) {
    check(cub::DeviceReduce::ArgMin(memory, bytes, x.data, least.data, index.data, int64_t(x.len), stream));
    return bytes;
  }
  void call() {
    reduce(scratch.data, scratch.len);
    wait_for_stream();
  }
  Digest digest() { return digest_of(*least.data) + digest_of(double(*index.data)); }
};
#else
Summary summarise(int nx, int ny, int nz, const double* __restrict__ u) {
  double sum = 0.0, least = INFINITY, greatest = -INFINITY;
#pragma omp parallel for collapse(2) schedule(static) reduction(+ : sum) reduction(min : least) \
    reduction(max : greatest)
  for (int i = 1; i < nx - 1; ++i) {
    for (int j = 1; j < ny - 1; ++j) {
#pragma omp simd reduction(+ : sum) reduction(min : least) reduction(max : greatest)
      for (int k = 1; k < nz - 1; ++k) {
        double value = u[(i * ny + j) * nz + k];
        sum += value;
        least = value < least ? value : least;
        greatest = value > greatest ? value : greatest;
      }
    }
  }
  return {sum, least, greatest};
}

struct Statistics {
  size_t nx, ny, nz;
  Random<double> u{nx * ny * nz, 0, -1.0, 1.0};
  Summary result = no_summary();

  explicit Statistics(const Size& size) : nx(size.at(0)), ny(size.at(1)), nz(size.at(2)) {}
  void call() { result = summarise(nx, ny, nz, u.data); }
  Digest digest() { return digest_summary(result); }
};

struct Located {
  double value = INFINITY;
  int index = 0;
};

Located lesser(Located a, Located b) { return b.value < a.value || (b.value == a.value && b.index < a.index) ? b : a; }

#pragma omp declare reduction(min_loc : Located : omp_out = lesser(omp_out, omp_in))

Located find_least(int n, const double* __restrict__ x) {
  Located least;
#pragma omp parallel for schedule(static) reduction(min_loc : least)
  for (int i = 0; i < n; ++i) {
    if (x[i] < least.value) least = {x[i], i};
  }
  return least;
}

struct MinLoc {
  Random<double> x;
  Located least;

  explicit MinLoc(const Size& size) : x(size.at(0), 0, 1.0, 2.0) {}
  void call() { least = find_least(x.len, x.data); }
  Digest digest() { return digest_of(least.value) + digest_of(double(least.index)); }
};
#endif

}  // namespace

BENCH_CASE(wide_sum_min_max, Statistics)
BENCH_CASE(wide_min_loc, MinLoc)
