// What the baselines in cases/wide share: random inputs, unrolling, and the shape of a block.
#pragma once

#include "bench_portable.h"

// Unrolls a loop of constant length. By itself, g++ leaves long ones rolled, and so cannot vectorise around them.
#if defined(__CUDA_ARCH__)
#define BENCH_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define BENCH_UNROLL
#else
#define BENCH_UNROLL _Pragma("GCC unroll 32")
#endif

// For the body of a loop, which is as fast as if it were written in place.
#define BENCH_BODY __attribute__((always_inline)) BENCH_ANYWHERE

namespace bench {

// The sequence `seed`, scaled to lie between `low` and `high`. It mirrors `random` in cases/wide/mod.rs.
template <class T>
struct Random : Filled<T> {
  Random(size_t len, size_t seed, double low = 0.0, double high = 1.0)
      : Filled<T>(len, [=](size_t i) { return T(low + (high - low) * uniform(seed, i)); }) {}
};

#ifdef __CUDACC__
// A block of 4 rows and 64 columns. Grids of threads include the boundary, so that warps start on aligned addresses.
constexpr dim3 PATCH(64, 4);

// The blocks of the shape PATCH that give each point a thread.
inline dim3 patches(int planes, int rows, int columns) {
  return dim3((columns + PATCH.x - 1) / PATCH.x, (rows + PATCH.y - 1) / PATCH.y, planes);
}

__device__ inline int thread_x() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ inline int thread_y() { return blockIdx.y * blockDim.y + threadIdx.y; }

// Whether `i` is at least `margin` from both ends of `0..n`.
__device__ inline bool inside(int i, int n, int margin) { return margin <= i && i < n - margin; }
#endif

}  // namespace bench
