// Fourier transforms, and the attenuation of light along rays. teams.rs explains the sizes.
#include "bench_portable.h"

#ifdef __CUDACC__
#include <cub/block/block_scan.cuh>
#endif

using namespace bench;

namespace {

constexpr int STAGES = 10, POINTS = 1 << STAGES, HALF = POINTS / 2;

struct alignas(8) Complex {
  float re, im;
};

// Butterfly `j` of a stage, in Pease's form.
BENCH_ANYWHERE void butterfly(int j, Complex* __restrict__ to, const Complex* __restrict__ from, const Complex& w) {
  const Complex &a = from[j], &b = from[j + HALF];
  float re = a.re - b.re, im = a.im - b.im;
  to[2 * j] = {a.re + b.re, a.im + b.im};
  to[2 * j + 1] = {re * w.re - im * w.im, re * w.im + im * w.re};
}

#ifdef __CUDACC__

#define OVER(rows) <<<rows, BLOCK, 0, stream>>>

__global__ void fft(int rows, Complex* __restrict__ spectrum, const Complex* __restrict__ signal,
                    const Complex* __restrict__ roots) {
  __shared__ __align__(16) Complex x[POINTS];
  __shared__ __align__(16) Complex y[POINTS];
  int first = blockIdx.x * POINTS, t = threadIdx.x;
  for (int i = 0; i < POINTS; i += BLOCK) x[i + t] = signal[first + i + t];
  __syncthreads();
  for (int stage = 0; stage < STAGES; stage += 2) {
    for (int j = 0; j < HALF; j += BLOCK) butterfly(j + t, y, x, roots[(j + t) >> stage << stage]);
    __syncthreads();
    for (int j = 0; j < HALF; j += BLOCK) butterfly(j + t, x, y, roots[(j + t) >> (stage + 1) << (stage + 1)]);
    __syncthreads();
  }
  for (int i = 0; i < POINTS; i += BLOCK) spectrum[first + i + t] = x[i + t];
}

__global__ void attenuation(int rays, int cells, double* __restrict__ light, const double* __restrict__ opacity,
                            const double* __restrict__ density) {
  using Scan = cub::BlockScan<double, BLOCK, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage storage;
  double before = 0.0;
  for (int first = 0; first < cells; first += BLOCK) {
    int i = first + threadIdx.x, at = blockIdx.x * cells + i;
    double depth = i < cells ? opacity[at] * density[at] : 0.0, total;
    Scan(storage).InclusiveSum(depth, depth, total);
    if (i < cells) light[at] = exp(-(before + depth));
    before += total;
    __syncthreads();
  }
}

#else

#define OVER(rows)

// A run of butterflies shares one root, so long runs need no gathers.
void butterflies(int stage, Complex* __restrict__ to, const Complex* __restrict__ from, const Complex* __restrict__ roots) {
  int run = 1 << stage;
  if (run < 8) {
    for (int j = 0; j < HALF; ++j) butterfly(j, to, from, roots[j & -run]);
    return;
  }
  for (int first = 0; first < HALF; first += run) {
    Complex w = roots[first];
#pragma omp simd
    for (int j = first; j < first + run; ++j) butterfly(j, to, from, w);
  }
}

void fft(int rows, Complex* __restrict__ spectrum, const Complex* __restrict__ signal, const Complex* __restrict__ roots) {
#pragma omp parallel for schedule(static)
  for (int row = 0; row < rows; ++row) {
    alignas(64) Complex x[POINTS], y[POINTS];
    std::copy_n(signal + row * POINTS, POINTS, x);
    for (int stage = 0; stage < STAGES; stage += 2) {
      butterflies(stage, y, x, roots);
      butterflies(stage + 1, x, y, roots);
    }
    std::copy_n(x, POINTS, spectrum + row * POINTS);
  }
}

void attenuation(int rays, int cells, double* __restrict__ light, const double* __restrict__ opacity,
                 const double* __restrict__ density) {
#pragma omp parallel for schedule(static)
  for (int ray = 0; ray < rays; ++ray) {
    double depth = 0.0;
    for (int at = ray * cells; at < (ray + 1) * cells; ++at) {
      depth += opacity[at] * density[at];
      light[at] = exp(-depth);
    }
  }
}

#endif

struct Fft {
  size_t rows;
  Filled<Complex> signal{rows * POINTS, sample}, roots{HALF, root};
  Array<float> spectrum{2 * signal.len};

  explicit Fft(const Size& size) : rows(size.at(0)) {}
  static Complex sample(size_t i) { return {float(uniform(0, 2 * i) - 0.5), float(uniform(0, 2 * i + 1) - 0.5)}; }
  static Complex root(size_t k) { return {float(cos(-M_PI * k / HALF)), float(sin(-M_PI * k / HALF))}; }
  void call() { fft OVER(rows)(rows, reinterpret_cast<Complex*>(spectrum.data), signal.data, roots.data); }
  Digest digest() { return digest_numbers(spectrum); }
};

struct Attenuation {
  size_t rays, cells;
  Filled<double> opacity{rays * cells, [](size_t i) { return 0.01 * uniform(0, i); }};
  Noise density{opacity.len, 1};
  Array<double> light{opacity.len};

  explicit Attenuation(const Size& size) : rays(size.at(0)), cells(size.at(1)) {}
  void call() { attenuation OVER(rays)(rays, cells, light.data, opacity.data, density.data); }
  Digest digest() { return digest_of(light); }
};

}  // namespace

BENCH_CASE(aside_fft, Fft)
BENCH_CASE(aside_attenuation, Attenuation)
