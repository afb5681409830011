// Memory and kernels for the OpenCL baselines.
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

#include "bench.h"

namespace bench {

constexpr size_t BLOCK = 256;

extern cl_context context;
extern cl_command_queue queue;
extern cl_uint compute_units;

void check(cl_int status);

// A buffer whose element i is value(i).
template <class T>
struct Array {
  cl_mem buffer;
  size_t len;

  template <class Value>
  Array(size_t len, Value value) : len(len) {
    std::vector<T> all(len);
    for (size_t i = 0; i < len; ++i) all[i] = value(i);
    cl_int status;
    buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, len * sizeof(T), all.data(), &status);
    check(status);
  }
  explicit Array(size_t len) : Array(len, [](size_t) { return T(); }) {}
  Array(const Array&) = delete;
  ~Array() { clReleaseMemObject(buffer); }

  std::vector<T> read() const {
    std::vector<T> all(len);
    check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, len * sizeof(T), all.data(), 0, nullptr, nullptr));
    return all;
  }

  Digest digest() const {
    Digest sums{0.0, 0.0};
    size_t i = 0;
    for (double value : read()) sums = {sums.projection + weight(i++) * value, sums.squares + value * value};
    return sums;
  }
};

// The kernel `work` of some source.
struct Kernel {
  cl_kernel kernel;

  explicit Kernel(const char* source);
  Kernel(const Kernel&) = delete;
  ~Kernel() { clReleaseKernel(kernel); }

  // Launches at least so many threads, in blocks along the first axis.
  template <class... Arguments>
  void launch(Size threads, Arguments... arguments) {
    cl_uint number = 0;
    (check(clSetKernelArg(kernel, number++, sizeof(arguments), &arguments)), ...);
    const size_t block[] = {BLOCK, 1, 1};
    threads[0] = (threads[0] + BLOCK - 1) / BLOCK * BLOCK;
    check(clEnqueueNDRangeKernel(queue, kernel, threads.size(), nullptr, threads.data(), block, 0, nullptr, nullptr));
  }
};

}  // namespace bench
