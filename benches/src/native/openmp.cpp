// The part of the OpenMP library that belongs to no case.
#include <omp.h>

#include "bench_openmp.h"

namespace bench {

Noise::Noise(size_t len, size_t seed) : Array<double>(len) {
#pragma omp parallel for schedule(static)
  for (size_t i = 0; i < len; ++i) data[i] = uniform(seed, i);
}

template <class T>
Digest digest_of(const Array<T>& values) {
  double projection = 0.0, squares = 0.0;
#pragma omp parallel for schedule(static) reduction(+ : projection, squares)
  for (size_t i = 0; i < values.len; ++i) {
    projection += weight(i) * values.data[i];
    squares += double(values.data[i]) * values.data[i];
  }
  return {projection, squares};
}

template Digest digest_of(const Array<double>&);
template Digest digest_of(const Array<unsigned>&);

}  // namespace bench

using namespace bench;

const char* bench_start(size_t threads) {
  return guard([&] {
    omp_set_dynamic(0);
    omp_set_num_threads(int(threads));
    size_t started = 0;
#pragma omp parallel reduction(+ : started)
    started += 1;
    if (started != threads) {
      throw std::runtime_error("OpenMP started " + std::to_string(started) + " of " + std::to_string(threads) +
                               " threads; is OMP_THREAD_LIMIT set?");
    }
  });
}

const char* bench_run(Case* instance, size_t calls) {
  return guard([&] { instance->repeat(calls); });
}

const char* bench_digest(Case* instance, Digest* out) {
  return guard([&] { *out = instance->digest(); });
}

void bench_destroy(Case* instance) { delete instance; }
