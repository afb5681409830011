// Elastic waves, the Vlasov equation and horizontal diffusion. Each size is the extents of the grid.

// Otherwise g++ keeps the branches, and does not vectorise. The results are the same.
#ifndef __CUDACC__
#pragma GCC optimize("no-trapping-math")
#endif

#include "bench_portable.h"

using namespace bench;

namespace {

// The derivative midway between s[0] and s[step], to fourth order.
BENCH_ANYWHERE float slope(const float* s, int step) {
  return 9.0f / 8.0f * (s[step] - s[0]) - 1.0f / 24.0f * (s[2 * step] - s[-step]);
}

#define ELASTIC_FIELDS                                                                                   \
  float *__restrict__ u, float *__restrict__ v, float *__restrict__ w, const float *__restrict__ xx,     \
      const float *__restrict__ yy, const float *__restrict__ zz, const float *__restrict__ xy,          \
      const float *__restrict__ xz, const float *__restrict__ yz, const float *__restrict__ b

BENCH_ANYWHERE void elastic_at(int i, int j, int k, int ny, int nz, ELASTIC_FIELDS) {
  constexpr float DAMPING = 0.5f;
  int plane = ny * nz, at = i * plane + j * nz + k;
  float fx = slope(xx + at, plane) + slope(xy + at - nz, nz) + slope(xz + at - 1, 1);
  float fy = slope(xy + at - plane, plane) + slope(yy + at, nz) + slope(yz + at - 1, 1);
  float fz = slope(xz + at - plane, plane) + slope(yz + at - nz, nz) + slope(zz + at, 1);
  u[at] = DAMPING * u[at] + b[at] * fx;
  v[at] = DAMPING * v[at] + b[at] * fy;
  w[at] = DAMPING * w[at] + b[at] * fz;
}

struct Phase {
  int nx, ny, nu, nv, nw;
};

BENCH_ANYWHERE void vlasov_at(int x, int y, int i, int j, int k, Phase n, double* __restrict__ next,
                              const double* __restrict__ f, const double* __restrict__ e) {
  constexpr double DT = 0.05, DV = 0.25, B = 0.3;
  double u = DV * (i - 0.5 * (n.nu - 1)), v = DV * (j - 0.5 * (n.nv - 1));
  int from_x = u > 0.0 ? (x == 0 ? n.nx - 1 : x - 1) : (x == n.nx - 1 ? 0 : x + 1);
  int from_y = v > 0.0 ? (y == 0 ? n.ny - 1 : y - 1) : (y == n.ny - 1 ? 0 : y + 1);
  int plane = n.nv * n.nw, cube = n.nu * plane, site = x * n.ny + y, at = site * cube + i * plane + j * n.nw + k;
  double here = f[at];
  double streaming =
      fabs(u) * (here - f[at + (from_x - x) * n.ny * cube]) + fabs(v) * (here - f[at + (from_y - y) * cube]);
  double force = (e[3 * site] + v * B) * (f[at + plane] - f[at - plane]) +
                 (e[3 * site + 1] - u * B) * (f[at + n.nw] - f[at - n.nw]) + e[3 * site + 2] * (f[at + 1] - f[at - 1]);
  next[at] = here - DT * (streaming + 0.5 / DV * force);
}

BENCH_ANYWHERE double laplacian(const double* u, int nx) { return 4.0 * u[0] - (u[-1] + u[1] + u[-nx] + u[nx]); }

BENCH_ANYWHERE double limited(double flux, double rise) { return flux * rise > 0.0 ? 0.0 : flux; }

BENCH_ANYWHERE double diffused(const double* u, double nu, int nx) {
  double here = u[0], centre = laplacian(u, nx);
  double east = limited(laplacian(u + 1, nx) - centre, u[1] - here);
  double west = limited(centre - laplacian(u - 1, nx), here - u[-1]);
  double north = limited(laplacian(u + nx, nx) - centre, u[nx] - here);
  double south = limited(centre - laplacian(u - nx, nx), here - u[-nx]);
  return here - nu * (east - west + north - south);
}

#ifdef __CUDACC__

// The threads include the boundary, so that each warp starts on an aligned address.
#define OVER(planes, rows, columns) <<<dim3((columns + 63) / 64, (rows + 3) / 4, planes), dim3(64, 4), 0, stream>>>

__global__ void elastic(int nx, int ny, int nz, ELASTIC_FIELDS) {
  int i = blockIdx.z, j = blockIdx.y * blockDim.y + threadIdx.y, k = blockIdx.x * blockDim.x + threadIdx.x;
  if (2 <= i && i < nx - 2 && 2 <= j && j < ny - 2 && 2 <= k && k < nz - 2) {
    elastic_at(i, j, k, ny, nz, u, v, w, xx, yy, zz, xy, xz, yz, b);
  }
}

__global__ void vlasov(Phase n, double* __restrict__ next, const double* __restrict__ f, const double* __restrict__ e) {
  int at = blockIdx.x * blockDim.x + threadIdx.x;
  int k = at % n.nw, j = at / n.nw % n.nv, i = at / n.nw / n.nv;
  if (1 <= i && i < n.nu - 1 && 1 <= j && j < n.nv - 1 && 1 <= k && k < n.nw - 1) {
    vlasov_at(blockIdx.z, blockIdx.y, i, j, k, n, next, f, e);
  }
}

__global__ void diffusion(int levels, int ny, int nx, double* __restrict__ next, const double* __restrict__ u,
                          const double* __restrict__ nu) {
  int k = blockIdx.z, j = blockIdx.y * blockDim.y + threadIdx.y, i = blockIdx.x * blockDim.x + threadIdx.x;
  if (2 <= j && j < ny - 2 && 2 <= i && i < nx - 2) {
    int at = (k * ny + j) * nx + i;
    next[at] = diffused(u + at, nu[at], nx);
  }
}

#else

#define OVER(planes, rows, columns)

void elastic(int nx, int ny, int nz, ELASTIC_FIELDS) {
#pragma omp parallel for collapse(2) schedule(static)
  for (int i = 2; i < nx - 2; ++i) {
    for (int j = 2; j < ny - 2; ++j) {
#pragma omp simd
      for (int k = 2; k < nz - 2; ++k) elastic_at(i, j, k, ny, nz, u, v, w, xx, yy, zz, xy, xz, yz, b);
    }
  }
}

void vlasov(Phase n, double* __restrict__ next, const double* __restrict__ f, const double* __restrict__ e) {
#pragma omp parallel for collapse(3) schedule(static) firstprivate(n)
  for (int x = 0; x < n.nx; ++x) {
    for (int y = 0; y < n.ny; ++y) {
      for (int i = 1; i < n.nu - 1; ++i) {
        for (int j = 1; j < n.nv - 1; ++j) {
#pragma omp simd
          for (int k = 1; k < n.nw - 1; ++k) vlasov_at(x, y, i, j, k, n, next, f, e);
        }
      }
    }
  }
}

void diffusion(int levels, int ny, int nx, double* __restrict__ next, const double* __restrict__ u,
               const double* __restrict__ nu) {
#pragma omp parallel for collapse(2) schedule(static)
  for (int k = 0; k < levels; ++k) {
    for (int j = 2; j < ny - 2; ++j) {
      int row = (k * ny + j) * nx;
#pragma omp simd
      for (int at = row + 2; at < row + nx - 2; ++at) next[at] = diffused(u + at, nu[at], nx);
    }
  }
}

#endif

struct Elastic {
  int nx, ny, nz;
  size_t len = size_t(nx) * ny * nz;
  Filled<float> xx = field(0), yy = field(1), zz = field(2), xy = field(3), xz = field(4), yz = field(5), b = field(6);
  Array<float> u{len}, v{len}, w{len};

  explicit Elastic(const Size& size) : nx(size.at(0)), ny(size.at(1)), nz(size.at(2)) {}
  Filled<float> field(size_t seed) {
    return {len, [=](size_t i) { return float(uniform(seed, i)); }};
  }
  void call() {
    elastic OVER(nx, ny, nz)(nx, ny, nz, u.data, v.data, w.data, xx.data, yy.data, zz.data, xy.data, xz.data, yz.data,
                             b.data);
  }
  Digest digest() { return digest_numbers(u) + (digest_numbers(v) + digest_numbers(w)); }
};

struct Vlasov {
  Phase n;
  Noise f{size_t(n.nx) * n.ny * n.nu * n.nv * n.nw, 0};
  Filled<double> e{size_t(3) * n.nx * n.ny, [](size_t i) { return uniform(1, i) - 0.5; }};
  Array<double> next{f.len};

  explicit Vlasov(const Size& s) : n{int(s.at(0)), int(s.at(1)), int(s.at(2)), int(s.at(3)), int(s.at(4))} {}
  void call() {
#ifdef __CUDACC__
    vlasov<<<dim3(blocks(n.nu * n.nv * n.nw), n.ny, n.nx), BLOCK, 0, stream>>>(n, next.data, f.data, e.data);
#else
    vlasov(n, next.data, f.data, e.data);
#endif
  }
  Digest digest() { return digest_of(next); }
};

struct Diffusion {
  int levels, ny, nx;
  Noise u{size_t(levels) * ny * nx, 0};
  Filled<double> nu{u.len, [](size_t i) { return 0.025 * uniform(1, i); }};
  Array<double> next{u.len};

  explicit Diffusion(const Size& size) : levels(size.at(0)), ny(size.at(1)), nx(size.at(2)) {}
  void call() { diffusion OVER(levels, ny, nx)(levels, ny, nx, next.data, u.data, nu.data); }
  Digest digest() { return digest_of(next); }
};

}  // namespace

BENCH_CASE(aside_elastic, Elastic)
BENCH_CASE(aside_vlasov, Vlasov)
BENCH_CASE(aside_diffusion, Diffusion)
