// Memory and launches for the CUDA baselines.
#pragma once

#include <cuda_runtime.h>

#include "bench.h"

namespace bench {

constexpr unsigned BLOCK = 256;

// All work goes to this stream. Like einkorn's, it does not synchronise with the default stream.
extern cudaStream_t stream;

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

inline void wait_for_stream() { check(cudaStreamSynchronize(stream)); }

// The blocks that give each of `n` items a thread.
inline unsigned blocks(size_t n) { return unsigned((n + BLOCK - 1) / BLOCK); }

__device__ inline size_t thread_index() { return size_t(blockIdx.x) * blockDim.x + threadIdx.x; }

// Zeroed device memory.
template <class T>
struct Array {
  T* data = nullptr;
  size_t len;

  explicit Array(size_t len) : len(len) {
    check(cudaMalloc(&data, len * sizeof(T)));
    check(cudaMemsetAsync(data, 0, len * sizeof(T), stream));
  }
  Array(const Array&) = delete;
  ~Array() { cudaFree(data); }
};

// The first `len` numbers of the sequence `seed`.
struct Noise : Array<double> {
  Noise(size_t len, size_t seed);
};

// A value in host memory that a kernel writes directly, which saves a copy.
template <class T>
struct Mapped {
  T* data = nullptr;

  Mapped() {
    check(cudaMallocHost(&data, sizeof(T)));
    *data = T();
  }
  Mapped(const Mapped&) = delete;
  ~Mapped() { cudaFreeHost(data); }
};

// For double, float, unsigned and unsigned long long.
template <class T>
Digest digest_of(const Array<T>& values);

}  // namespace bench
