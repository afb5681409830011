// The stiffness operator of spectral elements, a tiled matrix product, and the normalisation of rows. The size is the
// number of elements, the order (rounded up to whole tiles), or the rows and columns.
#include "bench_wide.h"

#ifdef __CUDACC__
#include <cub/block/block_reduce.cuh>
#endif

using namespace bench;

namespace {

constexpr int P = 8, POINTS = P * P * P, TILE = 16;

// An element's derivative matrix and its weighted gradient. The transposed copy makes every access contiguous in `k`.
struct Element {
  double d[P][P], transposed[P][P], ur[POINTS], us[POINTS], ut[POINTS];

  static BENCH_BODY int at(int i, int j, int k) { return (i * P + j) * P + k; }

  BENCH_BODY void load(int entry, const double* __restrict__ derivative) {
    d[entry / P][entry % P] = transposed[entry % P][entry / P] = derivative[entry];
  }
  BENCH_BODY void gradient(int i, int j, int k, const double* __restrict__ u, double g) {
    double r = 0.0, s = 0.0, t = 0.0;
    BENCH_UNROLL
    for (int l = 0; l < P; ++l) {
      r += d[i][l] * u[at(l, j, k)];
      s += d[j][l] * u[at(i, l, k)];
      t += transposed[l][k] * u[at(i, j, l)];
    }
    ur[at(i, j, k)] = g * r, us[at(i, j, k)] = g * s, ut[at(i, j, k)] = g * t;
  }
  BENCH_BODY double divergence(int i, int j, int k) const {
    double sum = 0.0;
    BENCH_UNROLL
    for (int l = 0; l < P; ++l) {
      sum += d[l][i] * ur[at(l, j, k)] + d[l][j] * us[at(i, l, k)] + d[l][k] * ut[at(i, j, l)];
    }
    return sum;
  }
};

#ifdef __CUDACC__
// A block covers half of an element's planes at a time.
__global__ void spectral_kernel(double* __restrict__ w, const double* __restrict__ u, const double* __restrict__ g,
                                const double* __restrict__ derivative) {
  __shared__ Element element;
  __shared__ double local[POINTS];
  int first = blockIdx.x * POINTS, own = threadIdx.x, i = own / (P * P), j = own / P % P, k = own % P;
  if (own < P * P) element.load(own, derivative);
  for (int h = 0; h < 2; ++h) local[own + h * BLOCK] = u[first + own + h * BLOCK];
  __syncthreads();
  for (int h = 0; h < 2; ++h) element.gradient(i + h * P / 2, j, k, local, g[first + own + h * BLOCK]);
  __syncthreads();
  for (int h = 0; h < 2; ++h) w[first + own + h * BLOCK] = element.divergence(i + h * P / 2, j, k);
}

void spectral(int n, double* w, const double* u, const double* g, const double* derivative) {
  static_assert(POINTS == 2 * BLOCK);
  spectral_kernel<<<n, BLOCK, 0, stream>>>(w, u, g, derivative);
}

__global__ void matmul_kernel(int n, double* __restrict__ c, const double* __restrict__ a,
                              const double* __restrict__ b) {
  __shared__ double a_tile[TILE][TILE], b_tile[TILE][TILE];
  int i = threadIdx.y, j = threadIdx.x, row = thread_y(), column = thread_x();
  double sum = 0.0;
  for (int step = 0; step < n; step += TILE) {
    a_tile[i][j] = a[row * n + step + j];
    b_tile[i][j] = b[(step + i) * n + column];
    __syncthreads();
    for (int k = 0; k < TILE; ++k) sum += a_tile[i][k] * b_tile[k][j];
    __syncthreads();
  }
  c[row * n + column] = sum;
}

void matmul(int n, double* c, const double* a, const double* b) {
  matmul_kernel<<<dim3(n / TILE, n / TILE), dim3(TILE, TILE), 0, stream>>>(n, c, a, b);
}

__global__ void normalise_kernel(int m, float* __restrict__ y, const float* __restrict__ x) {
  using Reduce = cub::BlockReduce<float, BLOCK>;
  __shared__ Reduce::TempStorage storage;
  __shared__ float mean, scale;
  int row = blockIdx.x * m;
  float sum = 0.0f, squares = 0.0f;
  for (int j = threadIdx.x; j < m; j += BLOCK) sum += x[row + j];
  sum = Reduce(storage).Sum(sum);
  if (threadIdx.x == 0) mean = sum / m;
  __syncthreads();
  for (int j = threadIdx.x; j < m; j += BLOCK) squares += (x[row + j] - mean) * (x[row + j] - mean);
  squares = Reduce(storage).Sum(squares);
  if (threadIdx.x == 0) scale = 1.0f / sqrtf(squares / m + 1e-5f);
  __syncthreads();
  for (int j = threadIdx.x; j < m; j += BLOCK) y[row + j] = (x[row + j] - mean) * scale;
}

void normalise(int n, int m, float* y, const float* x) { normalise_kernel<<<n, BLOCK, 0, stream>>>(m, y, x); }
#else
void spectral(int n, double* __restrict__ w, const double* __restrict__ u, const double* __restrict__ g,
              const double* __restrict__ derivative) {
#pragma omp parallel for schedule(static)
  for (int e = 0; e < n; ++e) {
    Element element;
    int first = e * POINTS;
    for (int entry = 0; entry < P * P; ++entry) element.load(entry, derivative);
    for (int i = 0; i < P; ++i) {
      for (int j = 0; j < P; ++j) {
#pragma omp simd
        for (int k = 0; k < P; ++k) element.gradient(i, j, k, u + first, g[first + Element::at(i, j, k)]);
      }
    }
    for (int i = 0; i < P; ++i) {
      for (int j = 0; j < P; ++j) {
#pragma omp simd
        for (int k = 0; k < P; ++k) w[first + Element::at(i, j, k)] = element.divergence(i, j, k);
      }
    }
  }
}

void matmul(int n, double* __restrict__ c, const double* __restrict__ a, const double* __restrict__ b) {
#pragma omp parallel for collapse(2) schedule(static)
  for (int row = 0; row < n; row += TILE) {
    for (int column = 0; column < n; column += TILE) {
      double a_tile[TILE][TILE], b_tile[TILE][TILE], sums[TILE][TILE] = {};
      for (int step = 0; step < n; step += TILE) {
        for (int i = 0; i < TILE; ++i) {
#pragma omp simd
          for (int j = 0; j < TILE; ++j) {
            a_tile[i][j] = a[(row + i) * n + step + j];
            b_tile[i][j] = b[(step + i) * n + column + j];
          }
        }
        for (int i = 0; i < TILE; ++i) {
#pragma omp simd
          for (int j = 0; j < TILE; ++j) {
            BENCH_UNROLL
            for (int k = 0; k < TILE; ++k) sums[i][j] += a_tile[i][k] * b_tile[k][j];
          }
        }
      }
      for (int i = 0; i < TILE; ++i) std::copy_n(sums[i], TILE, c + (row + i) * n + column);
    }
  }
}

void normalise(int n, int m, float* __restrict__ y, const float* __restrict__ x) {
#pragma omp parallel for schedule(static)
  for (int i = 0; i < n; ++i) {
    int row = i * m;
    float sum = 0.0f, squares = 0.0f;
#pragma omp simd reduction(+ : sum)
    for (int j = 0; j < m; ++j) sum += x[row + j];
    float mean = sum / m;
#pragma omp simd reduction(+ : squares)
    for (int j = 0; j < m; ++j) squares += (x[row + j] - mean) * (x[row + j] - mean);
    float scale = 1.0f / sqrtf(squares / m + 1e-5f);
#pragma omp simd
    for (int j = 0; j < m; ++j) y[row + j] = (x[row + j] - mean) * scale;
  }
}
#endif

struct Spectral {
  size_t n;
  Random<double> u{n * POINTS, 0}, g{u.len, 1, 1.0, 2.0}, derivative{P * P, 2, -1.0, 1.0};
  Array<double> w{u.len};

  explicit Spectral(const Size& size) : n(size.at(0)) {}
  void call() { spectral(n, w.data, u.data, g.data, derivative.data); }
  Digest digest() { return digest_numbers(w); }
};

struct Matmul {
  size_t n;
  Random<double> a{n * n, 0, -1.0, 1.0}, b{n * n, 1, -1.0, 1.0};
  Array<double> c{n * n};

  explicit Matmul(const Size& size) : n((size.at(0) + TILE - 1) / TILE * TILE) {}
  void call() { matmul(n, c.data, a.data, b.data); }
  Digest digest() { return digest_numbers(c); }
};

struct Norm {
  size_t n, m;
  Random<float> x{n * m, 0, -1.0, 1.0};
  Array<float> y{n * m};

  explicit Norm(const Size& size) : n(size.at(0)), m(size.at(1)) {}
  void call() { normalise(n, m, y.data, x.data); }
  Digest digest() { return digest_numbers(y); }
};

}  // namespace

BENCH_CASE(wide_spectral_element, Spectral)
BENCH_CASE(wide_tiled_matmul, Matmul)
BENCH_CASE(wide_row_norm_f32, Norm)
