// The moments of a set of bodies, and the cheapest paths down a grid. global.rs explains the sizes.
#include "bench_portable.h"

#ifdef __CUDACC__
#include <thrust/iterator/counting_iterator.h>

#include <cub/device/device_reduce.cuh>
#endif

using namespace bench;

namespace {

constexpr int MOMENTS = 10;

struct Moments {
  double of[MOMENTS];
};

struct Add {
  BENCH_ANYWHERE Moments operator()(Moments a, const Moments& b) const {
    for (int k = 0; k < MOMENTS; ++k) a.of[k] += b.of[k];
    return a;
  }
};

struct Bodies {
  const double* __restrict__ position;
  const double* __restrict__ mass;

  BENCH_ANYWHERE Moments operator()(int i) const {
    double x = position[3 * i], y = position[3 * i + 1], z = position[3 * i + 2], m = mass[i];
    return {{m, m * x, m * y, m * z, m * x * x, m * y * y, m * z * z, m * x * y, m * x * z, m * y * z}};
  }
};

BENCH_ANYWHERE int least(int a, int b) { return a < b ? a : b; }

BENCH_ANYWHERE int cheapest(int j, int columns, const int* __restrict__ cost) {
  return least(least(cost[j > 0 ? j - 1 : 0], cost[j]), cost[least(j + 1, columns - 1)]);
}

#ifdef __CUDACC__

struct Reduction {
  int n;
  Bodies bodies;
  Mapped<Moments> total{};
  Array<char> scratch{reduce(nullptr, 0)};

  // Without memory, CUB only says how much it needs.
  size_t reduce(void* memory, size_t bytes) {
    thrust::counting_iterator<int> indices(0);
    check(cub::DeviceReduce::TransformReduce(memory, bytes, indices, total.data, n, Add{}, bodies, Moments{}, stream));
    return bytes;
  }
  Moments run() {
    reduce(scratch.data, scratch.len);
    wait_for_stream();
    return *total.data;
  }
};

__global__ void descend(int columns, int* __restrict__ next, const int* __restrict__ cost, const int* __restrict__ wall) {
  int j = blockIdx.x * blockDim.x + threadIdx.x;
  if (j < columns) next[j] = wall[j] + cheapest(j, columns, cost);
}

void pathfinder(int rows, int columns, int* cost, int* next, const int* wall) {
  check(cudaMemsetAsync(cost, 0, columns * sizeof(int), stream));
  for (int row = 0; row < rows; ++row) {
    descend<<<blocks(columns), BLOCK, 0, stream>>>(columns, next, cost, wall + row * columns);
    std::swap(cost, next);
  }
}

#else

#pragma omp declare reduction(add : Moments : omp_out = Add{}(omp_out, omp_in)) initializer(omp_priv = Moments{})

struct Reduction {
  int n;
  Bodies bodies;

  Moments run() {
    Moments total{};
#pragma omp parallel for schedule(static) reduction(add : total)
    for (int i = 0; i < n; ++i) total = Add{}(total, bodies(i));
    return total;
  }
};

// The two ends are apart, so that the loop has no gathers.
void pathfinder(int rows, int columns, int* cost, int* next, const int* wall) {
#pragma omp parallel firstprivate(cost, next, wall)
  {
#pragma omp for simd schedule(static)
    for (int j = 0; j < columns; ++j) cost[j] = 0;
    for (int row = 0; row < rows; ++row, wall += columns) {
#pragma omp master
      for (int j : {0, columns - 1}) next[j] = wall[j] + cheapest(j, columns, cost);
#pragma omp for simd schedule(static)
      for (int j = 1; j < columns - 1; ++j) next[j] = wall[j] + least(least(cost[j - 1], cost[j]), cost[j + 1]);
      std::swap(cost, next);
    }
  }
}

#endif

struct Inertia {
  size_t n;
  Noise position{3 * n, 0}, mass{n, 1};
  Reduction reduction{int(n), {position.data, mass.data}};
  double output = 0.0;

  explicit Inertia(const Size& size) : n(size.at(0)) {}
  void call() {
    Moments moments = reduction.run();
    output = 0.0;
    for (int k = 0; k < MOMENTS; ++k) output += moments.of[k] * (k + 1);
  }
  Digest digest() { return digest_of(output); }
};

struct Pathfinder {
  size_t rows, columns;
  Filled<int> wall{rows * columns, [](size_t i) { return int(10.0 * uniform(0, i)); }};
  Array<int> even{columns}, odd{columns};

  explicit Pathfinder(const Size& size) : rows(size.at(0)), columns(size.at(1)) {}
  void call() { pathfinder(rows, columns, even.data, odd.data, wall.data); }
  Digest digest() { return digest_numbers(rows % 2 == 0 ? even : odd); }
};

}  // namespace

BENCH_CASE(aside_inertia, Inertia)
BENCH_CASE(aside_pathfinder, Pathfinder)
