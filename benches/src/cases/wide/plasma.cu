// Boris's push in a gathered field, and the cloud-in-cell deposit. The size is the number of particles, and of cells
// along each side of the box.
#include "bench_wide.h"

using namespace bench;

namespace {

constexpr double DT = 0.125;

struct alignas(16) Node {
  double electric[3], magnetic[3];
};

// The eight nodes around particle `p`, and their weights.
struct Cloud {
  int nodes, first = 0;
  double w[3][2];

  BENCH_BODY Cloud(int p, int n, int nodes, const double* __restrict__ x) : nodes(nodes) {
    BENCH_UNROLL
    for (int d = 0; d < 3; ++d) {
      int node = int(x[d * n + p]);
      w[d][1] = x[d * n + p] - node;
      w[d][0] = 1.0 - w[d][1];
      first = first * nodes + node;
    }
  }
  BENCH_BODY int node(int corner) const { return first + (corner / 4 * nodes + corner / 2 % 2) * nodes + corner % 2; }
  BENCH_BODY double share(int corner, double whole) const {
    return whole * w[0][corner / 4] * w[1][corner / 2 % 2] * w[2][corner % 2];
  }
};

BENCH_BODY double cross(const double* a, const double* b, int d) {
  return a[(d + 1) % 3] * b[(d + 2) % 3] - a[(d + 2) % 3] * b[(d + 1) % 3];
}

BENCH_BODY void push_one(int p, int n, int nodes, double* __restrict__ new_x, double* __restrict__ new_v,
                         const double* __restrict__ x, const double* __restrict__ v, const Node* __restrict__ field) {
  Cloud cloud(p, n, nodes, x);
  double kick[3] = {}, t[3] = {}, before[3], halfway[3];
  BENCH_UNROLL
  for (int corner = 0; corner < 8; ++corner) {
    const Node& node = field[cloud.node(corner)];
    double weight = cloud.share(corner, 0.5 * DT);
    BENCH_UNROLL
    for (int d = 0; d < 3; ++d) {
      kick[d] += weight * node.electric[d];
      t[d] += weight * node.magnetic[d];
    }
  }
  BENCH_UNROLL
  for (int d = 0; d < 3; ++d) before[d] = v[d * n + p] + kick[d];
  BENCH_UNROLL
  for (int d = 0; d < 3; ++d) halfway[d] = before[d] + cross(before, t, d);
  double scale = 2.0 / (1.0 + t[0] * t[0] + t[1] * t[1] + t[2] * t[2]);
  BENCH_UNROLL
  for (int d = 0; d < 3; ++d) {
    double after = before[d] + scale * cross(halfway, t, d) + kick[d];
    new_v[d * n + p] = after;
    new_x[d * n + p] = x[d * n + p] + DT * after;
  }
}

#ifdef __CUDACC__
__global__ void push_kernel(int n, int nodes, double* __restrict__ new_x, double* __restrict__ new_v,
                            const double* __restrict__ x, const double* __restrict__ v,
                            const Node* __restrict__ field) {
  int p = thread_x();
  if (p < n) push_one(p, n, nodes, new_x, new_v, x, v, field);
}

void push(int n, int nodes, double* new_x, double* new_v, const double* x, const double* v, const Node* field) {
  push_kernel<<<blocks(n), BLOCK, 0, stream>>>(n, nodes, new_x, new_v, x, v, field);
}

__global__ void deposit_kernel(int n, int nodes, double* __restrict__ rho, const double* __restrict__ x,
                               const double* __restrict__ charge) {
  int p = thread_x();
  if (p >= n) return;
  Cloud cloud(p, n, nodes, x);
  double q = charge[p];
  BENCH_UNROLL
  for (int corner = 0; corner < 8; ++corner) atomicAdd(&rho[cloud.node(corner)], cloud.share(corner, q));
}

void deposit(int n, int nodes, double* rho, const double* x, const double* charge) {
  check(cudaMemsetAsync(rho, 0, sizeof(double) * nodes * nodes * nodes, stream));
  deposit_kernel<<<blocks(n), BLOCK, 0, stream>>>(n, nodes, rho, x, charge);
}
#else
void push(int n, int nodes, double* new_x, double* new_v, const double* x, const double* v, const Node* field) {
#pragma omp parallel for simd schedule(static)
  for (int p = 0; p < n; ++p) push_one(p, n, nodes, new_x, new_v, x, v, field);
}

// Each thread has a copy of the grid on its stack.
void deposit(int n, int nodes, double* rho, const double* __restrict__ x, const double* __restrict__ charge) {
  int len = nodes * nodes * nodes;
  std::fill_n(rho, len, 0.0);
#pragma omp parallel for schedule(static) reduction(+ : rho[ : len])
  for (int p = 0; p < n; ++p) {
    Cloud cloud(p, n, nodes, x);
    double q = charge[p];
    BENCH_UNROLL
    for (int corner = 0; corner < 8; ++corner) rho[cloud.node(corner)] += cloud.share(corner, q);
  }
}
#endif

struct Plasma {
  size_t n, side, nodes = side + 1;
  Filled<double> x{3 * n, [&](size_t at) { return coordinate(at); }};

  explicit Plasma(const Size& size) : n(size.at(0)), side(size.at(1)) {}
  double coordinate(size_t at) const {
    size_t cell = at % n * side * side * side / n;
    size_t corner[] = {cell / (side * side), cell / side % side, cell % side};
    return corner[at / n] + uniform(0, at);
  }
};

struct Push : Plasma {
  Random<double> v{3 * n, 1, -1.0, 1.0}, field{6 * nodes * nodes * nodes, 2};
  Array<double> new_x{3 * n}, new_v{3 * n};

  using Plasma::Plasma;
  void call() { push(n, nodes, new_x.data, new_v.data, x.data, v.data, reinterpret_cast<const Node*>(field.data)); }
  Digest digest() { return digest_numbers(new_x) + digest_numbers(new_v); }
};

struct Deposit : Plasma {
  Random<double> charge{n, 1};
  Array<double> rho{nodes * nodes * nodes};

  using Plasma::Plasma;
  void call() { deposit(n, nodes, rho.data, x.data, charge.data); }
  Digest digest() { return digest_numbers(rho); }
};

}  // namespace

BENCH_CASE(wide_boris_push, Push)
BENCH_CASE(wide_deposit, Deposit)
