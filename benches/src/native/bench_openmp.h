// Memory for the OpenMP baselines.
#pragma once

#include <new>

#include "bench.h"

namespace bench {

// Zeroed memory, aligned to a cache line. Each thread first touches the part that a static schedule gives it.
template <class T>
struct Array {
  static constexpr std::align_val_t ALIGNMENT{64};
  T* data;
  size_t len;

  explicit Array(size_t len) : data(static_cast<T*>(::operator new(len * sizeof(T), ALIGNMENT))), len(len) {
#pragma omp parallel for schedule(static)
    for (size_t i = 0; i < len; ++i) data[i] = T();
  }
  Array(const Array&) = delete;
  ~Array() { ::operator delete(data, ALIGNMENT); }
};

// The first `len` numbers of the sequence `seed`.
struct Noise : Array<double> {
  Noise(size_t len, size_t seed);
};

// For double and unsigned.
template <class T>
Digest digest_of(const Array<T>& values);

}  // namespace bench
