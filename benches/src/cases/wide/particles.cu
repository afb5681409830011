// Particles of six doubles or four floats, updated in place. The size is the number of particles.
#include "bench_wide.h"

using namespace bench;

namespace {

#ifndef __CUDACC__
struct alignas(16) float4 {
  float x, y, z, w;
};
#endif

struct alignas(16) Particle {
  double x[3], v[3];
};

BENCH_BODY void advance(Particle& p, double dt) {
  for (int c = 0; c < 3; ++c) {
    p.v[c] -= dt * p.x[c];
    p.x[c] += dt * p.v[c];
  }
}

BENCH_BODY void advance(float4& p, float dt) {
  float x = p.x, y = p.y, z = p.z, w = p.w;
  p = {x + dt * (w - x + y), y + dt * (2.0f * w - y - x), z + dt * (w - z), w};
}

#ifdef __CUDACC__
template <class P, class T>
__global__ void step_kernel(int n, P* __restrict__ particles, T dt) {
  int i = thread_x();
  if (i >= n) return;
  P p = particles[i];
  advance(p, dt);
  particles[i] = p;
}

template <class P, class T>
void step(int n, P* particles, T dt) {
  step_kernel<<<blocks(n), BLOCK, 0, stream>>>(n, particles, dt);
}
#else
template <class P, class T>
void step(int n, P* __restrict__ particles, T dt) {
#pragma omp parallel for simd schedule(static)
  for (int i = 0; i < n; ++i) advance(particles[i], dt);
}
#endif

struct Oscillators {
  size_t n;
  Random<double> numbers{6 * n, 0};

  explicit Oscillators(const Size& size) : n(size.at(0)) {}
  void call() { step(n, reinterpret_cast<Particle*>(numbers.data), 0.01); }
  Digest digest() { return digest_numbers(numbers); }
};

struct Tracers {
  size_t n;
  Random<float> numbers{4 * n, 0};

  explicit Tracers(const Size& size) : n(size.at(0)) {}
  void call() { step(n, reinterpret_cast<float4*>(numbers.data), 0.3f); }
  Digest digest() { return digest_numbers(numbers); }
};

}  // namespace

BENCH_CASE(wide_particles_f64x6, Oscillators)
BENCH_CASE(wide_particles_f32x4, Tracers)
