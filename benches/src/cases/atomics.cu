#include "bench_cuda.h"

#include <cuda/atomic>

using namespace bench;

namespace {

using u64 = unsigned long long;

struct AddF64 {
  __device__ void operator()(size_t, unsigned, double* at) const { atomicAdd(at, 1.0); }
};

struct AddF32 {
  __device__ void operator()(size_t i, unsigned, float* at) const { atomicAdd(at, float(1 + i % 2)); }
};

struct Max {
  __device__ void operator()(size_t i, unsigned, u64* at) const { atomicMax(at, u64(i)); }
};

struct Ticket {
  __device__ void operator()(size_t, unsigned, unsigned* at) const {
    if (atomicAdd(at, 1u) == ~0u) *at = 0;
  }
};

struct ThreeAdds {
  __device__ void operator()(size_t, unsigned, double* at) const {
    for (int k = 0; k < 3; ++k) atomicAdd(at + k, k + 1.0);
  }
};

// The same table, hash and loop as einkorn's lock.
constexpr unsigned LOCK_BITS = 18;
__device__ unsigned locks[1 << LOCK_BITS];

struct LockedSwap {
  __device__ void operator()(size_t, unsigned number, u64* at) const {
    unsigned slot = unsigned(uintptr_t(at) >> 4) * 0x9e3779b9u >> (32 - LOCK_BITS);
    cuda::atomic_ref<unsigned, cuda::thread_scope_device> lock(locks[slot]);
    auto pair = reinterpret_cast<ulonglong2*>(at);
    ulonglong2 old{0, 0};
    unsigned company = __activemask();
    bool done = false;
    unsigned rounds = 0;
    do {
      bool may_try = !done && (rounds++ < 16 || lock.load(cuda::memory_order_relaxed) == 0);
      if (may_try && lock.exchange(1, cuda::memory_order_acquire) == 0) {
        old = *pair;
        *pair = {number + 1ull, number + 1ull};
        lock.store(0, cuda::memory_order_release);
        done = true;
      }
    } while (__any_sync(company, !done));
    if (old.x != old.y) *pair = {0, 0};
  }
};

template <class T, size_t WIDTH, class Update>
__global__ void update(size_t n, T* __restrict__ cells, unsigned bits) {
  size_t i = thread_index();
  if (i >= n) return;
  unsigned number = cell(i, bits, false);
  Update()(i, number, cells + WIDTH * number);
}

// A cell has WIDTH numbers.
template <class T, size_t WIDTH, class Update>
struct Updates {
  size_t n;
  unsigned bits;
  Array<T> cells;

  explicit Updates(const Size& size) : n(size.at(0)), bits(std::ilogb(size.at(1))), cells(WIDTH * size.at(1)) {}
  void call() { update<T, WIDTH, Update><<<blocks(n), BLOCK, 0, stream>>>(n, cells.data, bits); }
  Digest digest() { return digest_of(cells); }
};

using Histogram = Updates<double, 1, AddF64>;
using FloatSums = Updates<float, 1, AddF32>;
using Maxima = Updates<u64, 1, Max>;
using Tickets = Updates<unsigned, 1, Ticket>;
using Triples = Updates<double, 3, ThreeAdds>;
using Pairs = Updates<u64, 2, LockedSwap>;

}  // namespace

BENCH_CASE(histogram, Histogram)
BENCH_CASE(atomic_add_f32, FloatSums)
BENCH_CASE(atomic_max_u64, Maxima)
BENCH_CASE(atomic_ticket_u32, Tickets)
BENCH_CASE(atomic_locked_add, Triples)
BENCH_CASE(atomic_wide_swap, Pairs)
