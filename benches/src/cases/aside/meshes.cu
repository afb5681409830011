// Forces on the nodes of hexahedra, and the density of smoothed particles. Each size is the edge of a cube.
#include "bench_portable.h"

using namespace bench;

namespace {

#ifdef __CUDACC__
#define UNROLL _Pragma("unroll")
#else
#define UNROLL _Pragma("GCC unroll 8")
#endif

struct alignas(16) Hexahedron {
  unsigned nodes[8];
};

struct alignas(16) Particle {
  float x, y, z, mass;
};

// The sum of the area vectors of the three faces at each corner.
BENCH_ANYWHERE void corner_normals(const Hexahedron& hex, const double* __restrict__ x, double (&normals)[8][3]) {
  constexpr int FACES[6][4] = {{0, 3, 2, 1}, {0, 1, 5, 4}, {1, 2, 6, 5}, {2, 3, 7, 6}, {3, 0, 4, 7}, {4, 5, 6, 7}};
  double corners[8][3];
  UNROLL for (int a = 0; a < 8; ++a) {
    for (int c = 0; c < 3; ++c) corners[a][c] = x[3 * int(hex.nodes[a]) + c], normals[a][c] = 0.0;
  }
  UNROLL for (int f = 0; f < 6; ++f) {
    double p[3], q[3];
    for (int c = 0; c < 3; ++c) {
      p[c] = corners[FACES[f][2]][c] - corners[FACES[f][0]][c];
      q[c] = corners[FACES[f][3]][c] - corners[FACES[f][1]][c];
    }
    double area[3] = {p[1] * q[2] - p[2] * q[1], p[2] * q[0] - p[0] * q[2], p[0] * q[1] - p[1] * q[0]};
    UNROLL for (int a = 0; a < 4; ++a) {
      for (int c = 0; c < 3; ++c) normals[FACES[f][a]][c] += area[c];
    }
  }
}

BENCH_ANYWHERE int first_near(float x) { return int(x) > 0 ? int(x) - 1 : 0; }
BENCH_ANYWHERE int end_near(float x, int n) { return int(x) + 2 < n ? int(x) + 2 : n; }

BENCH_ANYWHERE float density_at(Particle p, int n, const Particle* __restrict__ particles, const int* __restrict__ starts) {
  float sum = 0.0f;
  for (int i = first_near(p.x); i < end_near(p.x, n); ++i) {
    for (int j = first_near(p.y); j < end_near(p.y, n); ++j) {
      int row = (i * n + j) * n, end = starts[row + end_near(p.z, n)];
      for (int at = starts[row + first_near(p.z)]; at < end; ++at) {
        Particle q = particles[at];
        float dx = q.x - p.x, dy = q.y - p.y, dz = q.z - p.z;
        float w = 1.0f - (dx * dx + dy * dy + dz * dz);
        // Exactly max(w, 0). On a CPU, fmaxf is a call and a comparison is a branch.
#ifdef __CUDACC__
        w = fmaxf(w, 0.0f);
#else
        w = 0.5f * (w + fabsf(w));
#endif
        sum += q.mass * w * w * w;
      }
    }
  }
  return sum;
}

#ifdef __CUDACC__

#define OVER(n) <<<blocks(n), BLOCK, 0, stream>>>

void clear(Array<double>& a) { check(cudaMemsetAsync(a.data, 0, a.len * sizeof(double), stream)); }

__global__ void hexahedra(int len, double* __restrict__ force, const Hexahedron* __restrict__ mesh,
                          const double* __restrict__ x, const double* __restrict__ pressure) {
  int e = blockIdx.x * blockDim.x + threadIdx.x;
  if (e >= len) return;
  Hexahedron hex = mesh[e];
  double normals[8][3], scale = 0.125 * pressure[e];
  corner_normals(hex, x, normals);
  UNROLL for (int a = 0; a < 8; ++a) {
    for (int c = 0; c < 3; ++c) atomicAdd(&force[3 * int(hex.nodes[a]) + c], scale * normals[a][c]);
  }
}

__global__ void sph(int len, int n, float* __restrict__ density, const Particle* __restrict__ particles,
                    const int* __restrict__ starts) {
  int p = blockIdx.x * blockDim.x + threadIdx.x;
  if (p < len) density[p] = density_at(particles[p], n, particles, starts);
}

#else

#define OVER(n)

void clear(Array<double>& a) {
  double* data = a.data;
  int len = a.len;
#pragma omp parallel for simd schedule(static)
  for (int i = 0; i < len; ++i) data[i] = 0.0;
}

void hexahedra(int len, double* __restrict__ force, const Hexahedron* __restrict__ mesh, const double* __restrict__ x,
               const double* __restrict__ pressure) {
#pragma omp parallel for schedule(static)
  for (int e = 0; e < len; ++e) {
    Hexahedron hex = mesh[e];
    double normals[8][3], scale = 0.125 * pressure[e];
    corner_normals(hex, x, normals);
    for (int a = 0; a < 8; ++a) {
      for (int c = 0; c < 3; ++c) {
#pragma omp atomic
        force[3 * int(hex.nodes[a]) + c] += scale * normals[a][c];
      }
    }
  }
}

void sph(int len, int n, float* __restrict__ density, const Particle* __restrict__ particles,
         const int* __restrict__ starts) {
#pragma omp parallel for schedule(static)
  for (int p = 0; p < len; ++p) density[p] = density_at(particles[p], n, particles, starts);
}

#endif

size_t coordinate(size_t i, size_t n, size_t axis) { return axis == 0 ? i / (n * n) : axis == 1 ? i / n % n : i % n; }

Hexahedron element(size_t e, size_t n) {
  constexpr int CORNERS[8][3] = {{0, 0, 0}, {1, 0, 0}, {1, 1, 0}, {0, 1, 0}, {0, 0, 1}, {1, 0, 1}, {1, 1, 1}, {0, 1, 1}};
  Hexahedron hex{};
  for (int a = 0; a < 8; ++a) {
    for (int c = 0; c < 3; ++c) hex.nodes[a] = hex.nodes[a] * (n + 1) + coordinate(e, n, c) + CORNERS[a][c];
  }
  return hex;
}

struct Hexahedra {
  size_t n, m = n + 1;
  Filled<Hexahedron> mesh{n * n * n, [this](size_t e) { return element(e, n); }};
  Filled<double> x{3 * m * m * m, [this](size_t i) { return coordinate(i / 3, m, i % 3) + 0.25 * uniform(0, i); }};
  Noise pressure{mesh.len, 1};
  Array<double> force{x.len};

  explicit Hexahedra(const Size& size) : n(size.at(0)) {}
  void call() {
    clear(force);
    hexahedra OVER(mesh.len)(mesh.len, force.data, mesh.data, x.data, pressure.data);
  }
  Digest digest() { return digest_of(force); }
};

struct CellList {
  std::vector<int> starts{0};
  std::vector<Particle> particles;

  explicit CellList(size_t n) {
    auto fraction = [&](size_t seed) { return float(int(1024.0 * uniform(seed, particles.size()))) / 1024.0f; };
    for (size_t cell = 0; cell < n * n * n; ++cell) {
      auto position = [&](size_t axis) { return coordinate(cell, n, axis) + fraction(axis + 1); };
      for (int left = int(9.0 * uniform(0, cell)); left > 0; --left) {
        particles.push_back({position(0), position(1), position(2), 1.0f + fraction(4)});
      }
      starts.push_back(particles.size());
    }
  }
};

struct Sph {
  size_t n;
  CellList list{n};
  Filled<int> starts{list.starts.size(), [this](size_t i) { return list.starts[i]; }};
  Filled<Particle> particles{list.particles.size(), [this](size_t i) { return list.particles[i]; }};
  Array<float> density{particles.len};

  explicit Sph(const Size& size) : n(size.at(0)) {}
  void call() { sph OVER(density.len)(density.len, n, density.data, particles.data, starts.data); }
  Digest digest() { return digest_numbers(density); }
};

}  // namespace

BENCH_CASE(aside_hexahedra, Hexahedra)
BENCH_CASE(aside_sph, Sph)
