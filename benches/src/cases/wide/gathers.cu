// Diffusion on an unstructured mesh, interpolation in a table, and the packing of halos. The size is the number of
// cells, the numbers of queries and of knots, or the side of a cubic grid.
#include "bench_wide.h"

using namespace bench;

namespace {

constexpr int DEGREE = 6, DEPTH = 4, VARIABLES = 4;

BENCH_BODY double net_flux(int i, int n, const int* __restrict__ neighbours, const double* __restrict__ weights,
                           const double* __restrict__ u) {
  double sum = 0.0;
  BENCH_UNROLL
  for (int k = 0; k < DEGREE; ++k) sum += weights[k * n + i] * (u[neighbours[k * n + i]] - u[i]);
  return sum;
}

BENCH_BODY double interpolated(double x, int m, const double* __restrict__ knots, const double* __restrict__ values) {
  int low = 0, high = m - 1;
  while (high - low > 1) {
    int middle = (low + high) >> 1;
    bool above = knots[middle] > x;
    high = above ? middle : high;
    low = above ? low : middle;
  }
  double fraction = (x - knots[low]) / (knots[high] - knots[low]);
  return values[low] + fraction * (values[high] - values[low]);
}

#ifdef __CUDACC__
__global__ void diffuse_kernel(int n, double* __restrict__ flux, const int* __restrict__ neighbours,
                               const double* __restrict__ weights, const double* __restrict__ u) {
  int i = thread_x();
  if (i < n) flux[i] = net_flux(i, n, neighbours, weights, u);
}

void diffuse(int n, double* flux, const int* neighbours, const double* weights, const double* u) {
  diffuse_kernel<<<blocks(n), BLOCK, 0, stream>>>(n, flux, neighbours, weights, u);
}

__global__ void look_up_kernel(int n, int m, double* __restrict__ y, const double* __restrict__ x,
                               const double* __restrict__ knots, const double* __restrict__ values) {
  int i = thread_x();
  if (i < n) y[i] = interpolated(x[i], m, knots, values);
}

void look_up(int n, int m, double* y, const double* x, const double* knots, const double* values) {
  look_up_kernel<<<blocks(n), BLOCK, 0, stream>>>(n, m, y, x, knots, values);
}

__global__ void pack_kernel(int n, double* __restrict__ packed, const int* __restrict__ cells,
                            const double* __restrict__ u) {
  int i = thread_x();
  if (i < n) packed[i] = u[cells[i]];
}

void pack(int n, double* packed, const int* cells, const double* u) {
  pack_kernel<<<blocks(n), BLOCK, 0, stream>>>(n, packed, cells, u);
}
#else
void diffuse(int n, double* __restrict__ flux, const int* neighbours, const double* weights, const double* u) {
#pragma omp parallel for simd schedule(static)
  for (int i = 0; i < n; ++i) flux[i] = net_flux(i, n, neighbours, weights, u);
}

void look_up(int n, int m, double* __restrict__ y, const double* x, const double* knots, const double* values) {
#pragma omp parallel for schedule(static)
  for (int i = 0; i < n; ++i) y[i] = interpolated(x[i], m, knots, values);
}

void pack(int n, double* __restrict__ packed, const int* __restrict__ cells, const double* __restrict__ u) {
#pragma omp parallel for simd schedule(static)
  for (int i = 0; i < n; ++i) packed[i] = u[cells[i]];
}
#endif

struct Mesh {
  size_t n;
  Filled<int> neighbours{DEGREE * n, [&](size_t at) { return int((at + hash(at) % 1024) % n); }};
  Random<double> weights{DEGREE * n, 1}, u{n, 2};
  Array<double> flux{n};

  explicit Mesh(const Size& size) : n(size.at(0)) {}
  void call() { diffuse(n, flux.data, neighbours.data, weights.data, u.data); }
  Digest digest() { return digest_numbers(flux); }
};

struct Table {
  size_t n, m;
  Filled<double> knots{m, [](size_t k) { return k + 0.5 * uniform(0, k); }};
  Random<double> values{m, 1}, x{n, 2, 1.0, double(m - 1)};
  Array<double> y{n};

  explicit Table(const Size& size) : n(size.at(0)), m(size.at(1)) {}
  void call() { look_up(n, m, y.data, x.data, knots.data, values.data); }
  Digest digest() { return digest_numbers(y); }
};

std::vector<int> halo_cells(int side) {
  std::vector<int> cells;
  for (int face = 0; face < 6; ++face) {
    int first[] = {DEPTH, DEPTH, DEPTH}, end[] = {side - DEPTH, side - DEPTH, side - DEPTH};
    first[face / 2] = face % 2 == 0 ? DEPTH : side - 2 * DEPTH;
    end[face / 2] = first[face / 2] + DEPTH;
    for (int i = first[0]; i < end[0]; ++i) {
      for (int j = first[1]; j < end[1]; ++j) {
        for (int k = first[2]; k < end[2]; ++k) cells.push_back((i * side + j) * side + k);
      }
    }
  }
  return cells;
}

struct Halo {
  size_t side, len = side * side * side;
  std::vector<int> list = halo_cells(side);
  Filled<int> cells{list.size(), [&](size_t i) { return list[i]; }};
  Random<double> variables[VARIABLES]{{len, 0}, {len, 1}, {len, 2}, {len, 3}};
  Array<double> buffer{VARIABLES * cells.len};

  explicit Halo(const Size& size) : side(size.at(0)) {}
  void call() {
    for (int v = 0; v < VARIABLES; ++v) pack(cells.len, buffer.data + v * cells.len, cells.data, variables[v].data);
  }
  Digest digest() { return digest_numbers(buffer); }
};

}  // namespace

BENCH_CASE(wide_mesh_gather, Mesh)
BENCH_CASE(wide_table_lookup, Table)
BENCH_CASE(wide_halo_pack, Halo)
