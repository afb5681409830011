// A median filter, and the back-projection of a sinogram. images.rs explains the sizes.
#include "bench_portable.h"

using namespace bench;

namespace {

// The type that suits each processor: a register of a GPU, or the narrowest lane of a CPU's vector.
#ifdef __CUDACC__
using Level = int;
#else
using Level = uint8_t;
#endif

BENCH_ANYWHERE void order(Level& a, Level& b) {
  Level low = a < b ? a : b, high = a < b ? b : a;
  a = low, b = high;
}

BENCH_ANYWHERE uint8_t median_at(const uint8_t* __restrict__ pixel, int nx) {
  Level p[9];
  for (int k = 0; k < 9; ++k) p[k] = pixel[(k / 3 - 1) * nx + k % 3 - 1];
  order(p[1], p[2]), order(p[4], p[5]), order(p[7], p[8]), order(p[0], p[1]), order(p[3], p[4]);
  order(p[6], p[7]), order(p[1], p[2]), order(p[4], p[5]), order(p[7], p[8]), order(p[0], p[3]);
  order(p[5], p[8]), order(p[4], p[7]), order(p[3], p[6]), order(p[1], p[4]), order(p[2], p[5]);
  order(p[4], p[7]), order(p[4], p[2]), order(p[6], p[4]), order(p[4], p[2]);
  return p[4];
}

struct alignas(8) Direction {
  float cos, sin;
};

// What the projection at one angle adds to pixel (i, j).
BENCH_ANYWHERE float ray(int i, int j, int n, float cos, float sin, const float* __restrict__ projection) {
  float x = j - 0.5f * n, y = i - 0.5f * n, t = x * cos + (y * sin + n);
  int bin = int(t);
  float below = projection[bin], above = projection[bin + 1];
  return below + (t - bin) * (above - below);
}

#ifdef __CUDACC__

#define OVER(rows, columns) <<<dim3((columns + 31) / 32, (rows + 7) / 8), dim3(32, 8), 0, stream>>>

__global__ void median(int ny, int nx, uint8_t* __restrict__ out, const uint8_t* __restrict__ image) {
  int y = blockIdx.y * blockDim.y + threadIdx.y, x = blockIdx.x * blockDim.x + threadIdx.x;
  if (1 <= y && y < ny - 1 && 1 <= x && x < nx - 1) out[y * nx + x] = median_at(image + (y * nx + x), nx);
}

__global__ void backproject(int n, int angles, float* __restrict__ image, const float* __restrict__ sinogram,
                            const Direction* __restrict__ directions) {
  int i = blockIdx.y * blockDim.y + threadIdx.y, j = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n || j >= n) return;
  float sum = 0.0f;
  for (int a = 0; a < angles; ++a) {
    Direction d = directions[a];
    sum += ray(i, j, n, d.cos, d.sin, sinogram + a * 2 * n);
  }
  image[i * n + j] = sum;
}

#else

#define OVER(rows, columns)

void median(int ny, int nx, uint8_t* __restrict__ out, const uint8_t* __restrict__ image) {
#pragma omp parallel for schedule(static)
  for (int y = 1; y < ny - 1; ++y) {
#pragma omp simd
    for (int x = 1; x < nx - 1; ++x) out[y * nx + x] = median_at(image + (y * nx + x), nx);
  }
}

void backproject(int n, int angles, float* __restrict__ image, const float* __restrict__ sinogram,
                 const Direction* __restrict__ directions) {
#pragma omp parallel for schedule(static)
  for (int i = 0; i < n; ++i) {
    float* row = image + i * n;
    std::fill_n(row, n, 0.0f);
    for (int a = 0; a < angles; ++a) {
      float cos = directions[a].cos, sin = directions[a].sin;
      const float* projection = sinogram + a * 2 * n;
#pragma omp simd
      for (int j = 0; j < n; ++j) row[j] += ray(i, j, n, cos, sin, projection);
    }
  }
}

#endif

struct Median {
  size_t ny, nx;
  Filled<uint8_t> image{ny * nx, [](size_t i) { return uint8_t(256.0 * uniform(0, i)); }};
  Array<uint8_t> out{image.len};

  explicit Median(const Size& size) : ny(size.at(0)), nx(size.at(1)) {}
  void call() { median OVER(ny, nx)(ny, nx, out.data, image.data); }
  Digest digest() { return digest_numbers(out); }
};

struct Backproject {
  size_t n, angles;
  Filled<float> sinogram{angles * 2 * n, [](size_t i) { return float(1.0 + 0.125 * uniform(0, i)); }};
  Filled<Direction> directions{angles, [this](size_t a) { return towards(M_PI * a / angles); }};
  Array<float> image{n * n};

  explicit Backproject(const Size& size) : n(size.at(0)), angles(size.at(1)) {}
  static Direction towards(double angle) { return {float(cos(angle)), float(sin(angle))}; }
  void call() { backproject OVER(n, n)(n, angles, image.data, sinogram.data, directions.data); }
  Digest digest() { return digest_numbers(image); }
};

}  // namespace

BENCH_CASE(aside_median, Median)
BENCH_CASE(aside_backproject, Backproject)
