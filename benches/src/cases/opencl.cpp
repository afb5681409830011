// The baselines in plain OpenCL C.
#include <numeric>

#include "bench_opencl.h"
#include "bench_stream.h"

using namespace bench;

namespace {

struct Input : Array<double> {
  Input(size_t n, size_t seed, double sparsity) : Array(n, [=](size_t i) { return stream_input(seed, i, sparsity); }) {}
};

struct Noise : Array<double> {
  explicit Noise(size_t n) : Array(n, [](size_t i) { return uniform(0, i); }) {}
};

struct Triad {
  size_t n;
  Input b{n, 0, 0.0}, c{n, 1, 0.0};
  Array<double> a{n};
  Kernel triad{R"(
    kernel void work(ulong n, global double* restrict a, global const double* restrict b, global const double* restrict c, double s) {
      size_t i = get_global_id(0);
      if (i < n) a[i] = b[i] + s * c[i];
    })"};

  explicit Triad(const Size& size) : n(size.at(0)) {}
  void call() { triad.launch({n}, n, a.buffer, b.buffer, c.buffer, 0.5); }
  Digest digest() { return a.digest(); }
};

// Four blocks for each compute unit, whose sums the host adds.
struct Dot {
  size_t n;
  Input x{n, 0, 16.0}, y{n, 1, 16.0};
  Array<double> sums{4 * compute_units};
  double total = 0.0;
  Kernel dot{R"(
    kernel void work(ulong n, global const double* restrict x, global const double* restrict y, global double* restrict sums) {
      local double tree[256];
      size_t own = get_local_id(0);
      double sum = 0;
      for (size_t i = get_global_id(0); i < n; i += get_global_size(0)) sum += x[i] * y[i];
      tree[own] = sum;
      for (uint width = 128; width > 0; width /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (own < width) tree[own] += tree[own + width];
      }
      if (own == 0) sums[get_group_id(0)] = tree[0];
    })"};

  explicit Dot(const Size& size) : n(size.at(0)) {}
  void call() {
    dot.launch({sums.len * BLOCK}, n, x.buffer, y.buffer, sums.buffer);
    auto all = sums.read();
    total = std::accumulate(all.begin(), all.end(), 0.0);
  }
  Digest digest() { return digest_of(total); }
};

struct Stencil {
  size_t nx, ny, nz;
  Noise u{nx * ny * nz};
  Array<double> v{u.len};
  Kernel laplacian{R"(
    kernel void work(int nx, int ny, int nz, global double* restrict v, global const double* restrict u) {
      int i = get_global_id(2), j = get_global_id(1), k = get_global_id(0);
      if (0 < i && i < nx - 1 && 0 < j && j < ny - 1 && 0 < k && k < nz - 1) {
        int plane = ny * nz, at = i * plane + j * nz + k;
        v[at] = u[at - plane] + u[at + plane] + u[at - nz] + u[at + nz] + u[at - 1] + u[at + 1] - 6.0 * u[at];
      }
    })"};

  explicit Stencil(const Size& size) : nx(size.at(0)), ny(size.at(1)), nz(size.at(2)) {}
  void call() { laplacian.launch({nz, ny, nx}, int(nx), int(ny), int(nz), v.buffer, u.buffer); }
  Digest digest() { return v.digest(); }
};

struct NBody {
  size_t n, sources;
  Noise x{3 * n};
  Array<double> a{3 * n};
  Kernel accelerate{R"(
    kernel void work(ulong n, int sources, global double* restrict a, global const double* restrict x) {
      size_t i = get_global_id(0);
      if (i >= n) return;
      double px = x[3 * i], py = x[3 * i + 1], pz = x[3 * i + 2], sx = 0, sy = 0, sz = 0;
      for (int j = 0; j < sources; ++j) {
        double dx = x[3 * j] - px, dy = x[3 * j + 1] - py, dz = x[3 * j + 2] - pz;
        double r2 = dx * dx + dy * dy + dz * dz + 1e-3, pull = 1.0 / (r2 * sqrt(r2));
        sx += dx * pull, sy += dy * pull, sz += dz * pull;
      }
      a[3 * i] = sx, a[3 * i + 1] = sy, a[3 * i + 2] = sz;
    })"};

  explicit NBody(const Size& size) : n(size.at(0)), sources(size.at(1)) {}
  void call() { accelerate.launch({n}, n, int(sources), a.buffer, x.buffer); }
  Digest digest() { return a.digest(); }
};

struct Histogram {
  size_t n;
  Array<double> cells;
  Kernel add{R"(
    #pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
    kernel void work(ulong n, uint mask, global double* cells) {
      size_t i = get_global_id(0);
      if (i >= n) return;
      uint x = ((uint)i + 1) * 0x9e3779b1u;
      x = (x ^ (x >> 16)) * 0x85ebca6bu;
      x = (x ^ (x >> 13)) * 0xc2b2ae35u;
      volatile global double* cell = cells + ((x ^ (x >> 16)) & mask);
    #ifdef __opencl_c_ext_fp64_global_atomic_add
      atomic_fetch_add_explicit((volatile global atomic_double*)cell, 1.0, memory_order_relaxed, memory_scope_device);
    #else
      for (ulong old = as_ulong(*cell), expected = ~old; old != expected;) {
        expected = old;
        old = atom_cmpxchg((volatile global ulong*)cell, expected, as_ulong(as_double(expected) + 1.0));
      }
    #endif
    })"};

  explicit Histogram(const Size& size) : n(size.at(0)), cells(size.at(1)) {}
  void call() { add.launch({n}, n, unsigned(cells.len - 1), cells.buffer); }
  Digest digest() { return cells.digest(); }
};

// A block takes 4,096 terms, which divide their number. The first launch adds them up, the second scans those totals in one block, and the
// third scans the terms.
struct Scan {
  static constexpr size_t TILE = 16 * BLOCK;
  size_t n;
  Array<unsigned> x{n, [](size_t i) { return hash(i) >> 28; }}, sums{n}, totals{(n / TILE + TILE - 1) / TILE * TILE};
  Kernel scan{R"(
    kernel void work(int step, ulong tiles, global const uint* x, global uint* sums, global uint* totals) {
      local uint terms[4096], through[256];
      size_t own = get_local_id(0), block = get_group_id(0);
      uint start = step == 2 ? totals[block] : 0;
      for (size_t tile = block * tiles; tile < (block + 1) * tiles; ++tile) {
        for (int k = 0; k < 16; ++k) terms[256 * k + own] = x[4096 * tile + 256 * k + own];
        barrier(CLK_LOCAL_MEM_FENCE);
        uint total = 0;
        for (int k = 0; k < 16; ++k) total += terms[16 * own + k];
        uint sum = through[own] = total;
        for (uint distance = 1; distance < 256; distance *= 2) {
          barrier(CLK_LOCAL_MEM_FENCE);
          if (own >= distance) sum += through[own - distance];
          barrier(CLK_LOCAL_MEM_FENCE);
          through[own] = sum;
        }
        if (step == 0 && own == 255) totals[block] = sum;
        sum += start - total;
        for (int k = 0; k < 16 && step > 0; ++k) {
          uint term = terms[16 * own + k];
          terms[16 * own + k] = sum;
          sum += term;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 16 && step > 0; ++k) sums[4096 * tile + 256 * k + own] = terms[256 * k + own];
        start += through[255];
        barrier(CLK_LOCAL_MEM_FENCE);
      }
    })"};

  explicit Scan(const Size& size) : n(size.at(0)) {}
  void call() {
    scan.launch({n / TILE * BLOCK}, 0, size_t(1), x.buffer, sums.buffer, totals.buffer);
    scan.launch({BLOCK}, 1, totals.len / TILE, totals.buffer, totals.buffer, totals.buffer);
    scan.launch({n / TILE * BLOCK}, 2, size_t(1), x.buffer, sums.buffer, totals.buffer);
  }
  Digest digest() { return sums.digest(); }
};

}  // namespace

BENCH_CASE(stream_triad, Triad)
BENCH_CASE(stream_dot, Dot)
BENCH_CASE(stencil, Stencil)
BENCH_CASE(nbody, NBody)
BENCH_CASE(histogram, Histogram)
BENCH_CASE(scan_u32, Scan)
