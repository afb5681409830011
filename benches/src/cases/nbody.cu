#include "bench_cuda.h"

using namespace bench;

namespace {

constexpr double SOFTENING = 1e-3;

__global__ void accelerate(size_t n, int sources, double3* __restrict__ a, const double3* __restrict__ x) {
  size_t i = thread_index();
  if (i >= n) return;
  double3 p = x[i], sum{0.0, 0.0, 0.0};
  for (int j = 0; j < sources; ++j) {
    double3 q = x[j], d{q.x - p.x, q.y - p.y, q.z - p.z};
    double r2 = d.x * d.x + d.y * d.y + d.z * d.z + SOFTENING;
    double pull = 1.0 / (r2 * sqrt(r2));
    sum.x += d.x * pull;
    sum.y += d.y * pull;
    sum.z += d.z * pull;
  }
  a[i] = sum;
}

struct NBody {
  size_t n, sources;
  Noise x{3 * n, 0};
  Array<double> a{3 * n};

  explicit NBody(const Size& size) : n(size.at(0)), sources(size.at(1)) {}
  void call() {
    accelerate<<<blocks(n), BLOCK, 0, stream>>>(n, sources, reinterpret_cast<double3*>(a.data),
                                                reinterpret_cast<double3*>(x.data));
  }
  Digest digest() { return digest_of(a); }
};

}  // namespace

BENCH_CASE(nbody, NBody)
