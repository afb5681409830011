#include "bench_cuda.h"

using namespace bench;

namespace {

constexpr double STRIKE = 20.0, RATE = 0.02, VOLATILITY = 0.3;

__device__ double normal_cdf(double x) {
  double t = 1.0 / (1.0 + 0.2316419 * fabs(x));
  double quintic =
      t * (0.31938153 + t * (-0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429))));
  double beyond = 0.3989422804014327 * exp(-0.5 * x * x) * quintic;
  return x > 0.0 ? 1.0 - beyond : beyond;
}

__device__ double call_price(double spot, double years) {
  double spread = VOLATILITY * sqrt(years);
  double d = (log(spot / STRIKE) + (RATE + 0.5 * VOLATILITY * VOLATILITY) * years) / spread;
  return spot * normal_cdf(d) - STRIKE * exp(-RATE * years) * normal_cdf(d - spread);
}

__global__ void price_calls(size_t n, double* __restrict__ price, const double* __restrict__ x,
                            const double* __restrict__ y) {
  size_t i = thread_index();
  if (i < n) price[i] = call_price(5.0 + 25.0 * x[i], 0.25 + 9.75 * y[i]);
}

struct BlackScholes {
  size_t n;
  Noise x{n, 0}, y{n, 1};
  Array<double> price{n};

  explicit BlackScholes(const Size& size) : n(size.at(0)) {}
  void call() { price_calls<<<blocks(n), BLOCK, 0, stream>>>(n, price.data, x.data, y.data); }
  Digest digest() { return digest_of(price); }
};

}  // namespace

BENCH_CASE(black_scholes, BlackScholes)
