// A 5 x 5 blur of an 8-bit image, and the lengths of Collatz sequences. The size is the image's extents, or the number
// of sequences.
#include "bench_wide.h"

using namespace bench;

namespace {

BENCH_BODY uint8_t blurred_pixel(int at, int m, const uint8_t* __restrict__ image) {
  constexpr unsigned GAUSSIAN[5][5] = {
      {1, 4, 7, 4, 1}, {4, 16, 26, 16, 4}, {7, 26, 41, 26, 7}, {4, 16, 26, 16, 4}, {1, 4, 7, 4, 1}};
  constexpr unsigned TOTAL = 273;
  unsigned sum = TOTAL / 2;
  BENCH_UNROLL
  for (int a = 0; a < 5; ++a) {
    BENCH_UNROLL
    for (int b = 0; b < 5; ++b) sum += GAUSSIAN[a][b] * image[at + (a - 2) * m + b - 2];
  }
  return uint8_t(sum / TOTAL);
}

BENCH_BODY unsigned steps_from(uint64_t x) {
  unsigned steps = 0;
  for (; x != 1; ++steps) x = x % 2 == 0 ? x / 2 : 3 * x + 1;
  return steps;
}

#ifdef __CUDACC__
__global__ void blur_kernel(int n, int m, uint8_t* __restrict__ blurred, const uint8_t* __restrict__ image) {
  int i = thread_y(), j = thread_x();
  if (inside(i, n, 2) && inside(j, m, 2)) blurred[i * m + j] = blurred_pixel(i * m + j, m, image);
}

void blur(int n, int m, uint8_t* blurred, const uint8_t* image) {
  blur_kernel<<<patches(1, n, m), PATCH, 0, stream>>>(n, m, blurred, image);
}

__global__ void collatz_kernel(int n, unsigned* __restrict__ lengths) {
  int i = thread_x();
  if (i < n) lengths[i] = steps_from(i + 1);
}

void collatz(int n, unsigned* lengths) { collatz_kernel<<<blocks(n), BLOCK, 0, stream>>>(n, lengths); }
#else
void blur(int n, int m, uint8_t* __restrict__ blurred, const uint8_t* __restrict__ image) {
#pragma omp parallel for schedule(static)
  for (int i = 2; i < n - 2; ++i) {
#pragma omp simd
    for (int j = 2; j < m - 2; ++j) blurred[i * m + j] = blurred_pixel(i * m + j, m, image);
  }
}

void collatz(int n, unsigned* __restrict__ lengths) {
#pragma omp parallel for schedule(dynamic, 256)
  for (int i = 0; i < n; ++i) lengths[i] = steps_from(i + 1);
}
#endif

struct Blur {
  size_t n, m;
  Filled<uint8_t> image{n * m, [](size_t at) { return uint8_t(hash(at)); }};
  Array<uint8_t> blurred{n * m};

  explicit Blur(const Size& size) : n(size.at(0)), m(size.at(1)) {}
  void call() { blur(n, m, blurred.data, image.data); }
  Digest digest() { return digest_numbers(blurred); }
};

struct Collatz {
  Array<unsigned> lengths;

  explicit Collatz(const Size& size) : lengths(size.at(0)) {}
  void call() { collatz(lengths.len, lengths.data); }
  Digest digest() { return digest_numbers(lengths); }
};

}  // namespace

BENCH_CASE(wide_blur_u8, Blur)
BENCH_CASE(wide_collatz, Collatz)
