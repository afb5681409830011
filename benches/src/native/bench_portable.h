// For a source that both nvcc and the C++ compiler build. It has its kernels for each, under `#ifdef __CUDACC__`.
#pragma once

#ifdef __CUDACC__
#include "bench_cuda.h"
#else
#include <algorithm>

#include "bench_openmp.h"
#endif

namespace bench {

// An array whose element `i` is `value(i)`, which the host computes. It mirrors `filled` in data.rs.
template <class T>
struct Filled : Array<T> {
  template <class Value>
  Filled(size_t len, Value value) : Array<T>(len) {
    std::vector<T> values(len);
    for (size_t i = 0; i < len; ++i) values[i] = value(i);
#ifdef __CUDACC__
    check(cudaMemcpyAsync(this->data, values.data(), len * sizeof(T), cudaMemcpyHostToDevice, stream));
    wait_for_stream();
#else
    std::copy(values.begin(), values.end(), this->data);
#endif
  }
};

// The digest of an array of any type of number, in the order of its memory.
template <class T>
Digest digest_numbers(const Array<T>& array) {
  const T* values = array.data;
#ifdef __CUDACC__
  std::vector<T> copy(array.len);
  check(cudaMemcpyAsync(copy.data(), values, array.len * sizeof(T), cudaMemcpyDeviceToHost, stream));
  wait_for_stream();
  values = copy.data();
#endif
  Digest digest{0.0, 0.0};
  for (size_t i = 0; i < array.len; ++i) {
    digest.projection += weight(i) * double(values[i]);
    digest.squares += double(values[i]) * double(values[i]);
  }
  return digest;
}

// The digest of two outputs. It mirrors that of a pair in data.rs.
inline Digest operator+(Digest a, Digest b) { return {a.projection + 2.0 * b.projection, a.squares + b.squares}; }

}  // namespace bench
