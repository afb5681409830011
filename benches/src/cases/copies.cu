#include "bench_cuda.h"

using namespace bench;

namespace {

template <class T>
__global__ void fill(T* values, size_t n) {
  size_t i = thread_index();
  if (i < n) values[i] = T(uniform(0, i));
}

size_t product(const Size& size) {
  size_t n = 1;
  for (size_t extent : size) n *= extent;
  return n;
}

template <class T>
struct Copy {
  size_t n;
  Array<T> source{n}, target{n};

  explicit Copy(const Size& size) : n(product(size)) { fill<<<blocks(n), BLOCK, 0, stream>>>(source.data, n); }
  void call() { check(cudaMemcpyAsync(target.data, source.data, n * sizeof(T), cudaMemcpyDeviceToDevice, stream)); }
  Digest digest() { return digest_of(target); }
};

struct Pinned {
  double* data = nullptr;

  explicit Pinned(size_t n) { check(cudaMallocHost(&data, n * sizeof(double))); }
  Pinned(const Pinned&) = delete;
  ~Pinned() { cudaFreeHost(data); }
};

struct RoundTrip : Copy<double> {
  Pinned host{n};

  using Copy::Copy;
  void call() {
    check(cudaMemcpyAsync(host.data, source.data, n * sizeof(double), cudaMemcpyDeviceToHost, stream));
    check(cudaMemcpyAsync(target.data, host.data, n * sizeof(double), cudaMemcpyHostToDevice, stream));
  }
};

__global__ void work(size_t n, unsigned rounds, double* __restrict__ out, const double* __restrict__ input) {
  size_t i = thread_index();
  if (i >= n) return;
  double x = 0.0;
  for (unsigned round = 0; round < rounds; ++round) x = 0.5 * x + input[i];
  out[i] = x;
}

struct Overlap {
  size_t n, rounds, turn = 0;
  Noise even{n, 0}, odd{n, 0};
  Array<double> out{n};
  Pinned host{n};
  cudaStream_t uploads;
  cudaEvent_t filled[2], consumed[2];

  explicit Overlap(const Size& size) : n(size.at(0)), rounds(size.at(1)) {
    check(cudaMemcpyAsync(host.data, even.data, n * sizeof(double), cudaMemcpyDeviceToHost, stream));
    wait_for_stream();
    check(cudaStreamCreateWithFlags(&uploads, cudaStreamNonBlocking));
    for (auto* event : {filled, filled + 1, consumed, consumed + 1}) {
      check(cudaEventCreateWithFlags(event, cudaEventDisableTiming));
    }
  }
  ~Overlap() {
    for (auto event : {filled[0], filled[1], consumed[0], consumed[1]}) cudaEventDestroy(event);
    cudaStreamDestroy(uploads);
  }
  void call() {
    turn ^= 1;
    double* buffer = turn ? odd.data : even.data;
    check(cudaStreamWaitEvent(uploads, consumed[turn]));
    check(cudaMemcpyAsync(buffer, host.data, n * sizeof(double), cudaMemcpyHostToDevice, uploads));
    check(cudaEventRecord(filled[turn], uploads));
    check(cudaStreamWaitEvent(stream, filled[turn]));
    work<<<blocks(n), BLOCK, 0, stream>>>(n, rounds, out.data, buffer);
    check(cudaEventRecord(consumed[turn], stream));
  }
  Digest digest() { return digest_of(out); }
};

}  // namespace

BENCH_CASE(copy, Copy<double>)
BENCH_CASE(copy_pinned, RoundTrip)
BENCH_CASE(copy_layout, Copy<double>)
BENCH_CASE(copy_layout_f32, Copy<float>)
BENCH_CASE(copy_overlap, Overlap)
