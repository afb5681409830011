#include "bench_cuda.h"

using namespace bench;

namespace {

__global__ void count(size_t n, double* __restrict__ counters) {
  size_t i = thread_index();
  if (i < n) counters[i] += 1.0;
}

struct Launch {
  size_t n;
  Array<double> counters{n};

  explicit Launch(const Size& size) : n(size.at(0)) {}
  void call() { count<<<blocks(n), n < BLOCK ? n : BLOCK, 0, stream>>>(n, counters.data); }
  Digest digest() { return digest_of(counters); }
};

struct Replay {
  Array<double> counters{BLOCK};
  cudaGraphExec_t instance;

  explicit Replay(const Size& size) {
    cudaGraph_t graph;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    for (size_t k = 0; k < size.at(0); ++k) count<<<1, BLOCK, 0, stream>>>(BLOCK, counters.data);
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiateWithFlags(&instance, graph, 0));
    cudaGraphDestroy(graph);
  }
  ~Replay() { cudaGraphExecDestroy(instance); }
  void call() { check(cudaGraphLaunch(instance, stream)); }
  Digest digest() { return digest_of(counters); }
};

}  // namespace

BENCH_CASE(launch, Launch)
BENCH_CASE(replay, Replay)
