// Runs the kernel on an array of the caller's, and compares with the same steps in C++. Compiled by nvcc, it uses a CUDA array and
// stream. Otherwise it uses a vector, and all CPU threads.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <vector>

#include "kernels.h"

constexpr std::size_t nx = 960, ny = 640;
constexpr double rate = 0.2;
constexpr int steps = 10;

#ifdef __CUDACC__
static bool run(std::vector<double>& u) {
  const std::size_t bytes = u.size() * sizeof(double);
  double* device;
  cudaStream_t stream;
  if (cudaMalloc(&device, bytes) || cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking)) return false;
  Heat* heat = heat_attach("cuda", device, nx, ny);
  if (!heat || cudaMemcpyAsync(device, u.data(), bytes, cudaMemcpyHostToDevice, stream)) return false;
  for (int step = 0; step < steps; ++step) {
    if (heat_step(heat, rate, stream)) return false;
  }
  if (cudaMemcpyAsync(u.data(), device, bytes, cudaMemcpyDeviceToHost, stream) || cudaStreamSynchronize(stream)) return false;
  return !heat_detach(heat) && !cudaFree(device) && !cudaStreamDestroy(stream);
}
#else
static bool run(std::vector<double>& u) {
  Heat* heat = heat_attach("threads", u.data(), nx, ny);
  if (!heat) return false;
  for (int step = 0; step < steps; ++step) {
    if (heat_step(heat, rate, nullptr)) return false;
  }
  return !heat_detach(heat);
}
#endif

int main() {
  std::vector<double> u(nx * ny);
  for (std::size_t at = 0; at < u.size(); ++at) u[at] = std::sin(double(at));
  std::vector<double> v = u;
  if (!run(u)) return 1;

  for (int step = 0; step < steps; ++step) {
    const std::vector<double> old = v;
    for (std::size_t j = 1; j + 1 < ny; ++j) {
      for (std::size_t at = j * nx + 1; at + 1 < (j + 1) * nx; ++at) {
        v[at] += rate * (old[at - 1] + old[at + 1] + old[at - nx] + old[at + nx] - 4 * old[at]);
      }
    }
  }
  double difference = 0;
  for (std::size_t at = 0; at < u.size(); ++at) difference = std::max(difference, std::abs(u[at] - v[at]));
  std::printf("Difference: %.2e\n", difference);
}
