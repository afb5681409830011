// link: -l:libOpenCL.so.1
// The part of the OpenCL library that belongs to no case.
#include "bench_opencl.h"

namespace bench {

cl_context context;
cl_command_queue queue;
cl_uint compute_units;
static cl_device_id device;

void check(cl_int status) {
  if (status != CL_SUCCESS) throw std::runtime_error("OpenCL error " + std::to_string(status));
}

Kernel::Kernel(const char* source) {
  cl_int status;
  cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, &status);
  check(status);
  check(clBuildProgram(program, 1, &device, "-cl-std=CL3.0", nullptr, nullptr));
  kernel = clCreateKernel(program, "work", &status);
  clReleaseProgram(program);
  check(status);
}

}  // namespace bench

using namespace bench;

// It takes the device that einkorn calls opencl:0.
const char* bench_start(size_t) {
  return guard([] {
    cl_platform_id platforms[16];
    cl_uint count;
    check(clGetPlatformIDs(16, platforms, &count));
    for (cl_device_type type : {CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR, CL_DEVICE_TYPE_CPU}) {
      for (cl_uint k = 0; k < count && k < 16 && !device; ++k) clGetDeviceIDs(platforms[k], type, 1, &device, nullptr);
    }
    check(clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof(compute_units), &compute_units, nullptr));
    cl_int status;
    context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status);
    check(status);
    queue = clCreateCommandQueueWithProperties(context, device, nullptr, &status);
    check(status);
  });
}

const char* bench_run(Case* instance, size_t calls) {
  return guard([&] {
    instance->repeat(calls);
    check(clFinish(queue));
  });
}

const char* bench_digest(Case* instance, Digest* out) {
  return guard([&] { *out = instance->digest(); });
}

void bench_destroy(Case* instance) { delete instance; }
