// The part of the CUDA library that belongs to no case.
#include "bench_cuda.h"

namespace bench {

cudaStream_t stream;

static __global__ void fill_noise(double* values, size_t n, size_t seed) {
  size_t i = thread_index();
  if (i < n) values[i] = uniform(seed, i);
}

Noise::Noise(size_t len, size_t seed) : Array<double>(len) {
  fill_noise<<<blocks(len), BLOCK, 0, stream>>>(data, len, seed);
}

template <class T>
static __global__ void add_terms(Digest* total, const T* values, size_t n) {
  Digest own{0.0, 0.0};
  for (size_t i = thread_index(); i < n; i += size_t(gridDim.x) * blockDim.x) {
    own.projection += weight(i) * values[i];
    own.squares += double(values[i]) * values[i];
  }
  atomicAdd(&total->projection, own.projection);
  atomicAdd(&total->squares, own.squares);
}

template <class T>
Digest digest_of(const Array<T>& values) {
  Array<Digest> total(1);
  add_terms<<<256, BLOCK, 0, stream>>>(total.data, values.data, values.len);
  check(cudaGetLastError());
  Digest digest;
  check(cudaMemcpyAsync(&digest, total.data, sizeof digest, cudaMemcpyDeviceToHost, stream));
  wait_for_stream();
  return digest;
}

template Digest digest_of(const Array<double>&);
template Digest digest_of(const Array<float>&);
template Digest digest_of(const Array<unsigned>&);
template Digest digest_of(const Array<unsigned long long>&);

}  // namespace bench

using namespace bench;

const char* bench_start(size_t) {
  return guard([] { check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking)); });
}

const char* bench_run(Case* instance, size_t calls) {
  return guard([&] {
    instance->repeat(calls);
    check(cudaGetLastError());
    wait_for_stream();
  });
}

const char* bench_digest(Case* instance, Digest* out) {
  return guard([&] { *out = instance->digest(); });
}

void bench_destroy(Case* instance) { delete instance; }
