// Stands in for the HIP library in tests: two GPUs whose memory is the host's, and one kernel.
// It is compiled against the installed headers, which check each prototype and give each constant its value.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <hip/hip_runtime_api.h>

#if HIP_VERSION_MAJOR >= 6
#include <hip/hip_deprecated.h>
#undef hipGetDeviceProperties
typedef hipDeviceProp_tR0000 Properties;
#else
typedef hipDeviceProp_t Properties;
#endif

#if HIP_VERSION < 50300000
#define hipLimitStackSize 0
#endif

#define EXPECT(condition) \
  if (!(condition)) fprintf(stderr, "%s expects %s\n", __func__, #condition), abort()
// The tests open the second GPU, and a thread starts on the first.
#define ENTERED EXPECT(current == 1)

enum { MEMORY_BYTES = 1 << 20, HEADER = 256 };

static _Thread_local int current;
static size_t used_bytes, stack_bytes = 1024;
static int live;

static hipError_t create(void *handle, size_t size) {
  ENTERED;
  char *base = aligned_alloc(HEADER, HEADER + (size + HEADER - 1) / HEADER * HEADER);
  *(size_t *)base = size;
  *(void **)handle = base + HEADER;
  live++;
  return hipSuccess;
}

static hipError_t destroy(void *handle) {
  ENTERED;
  free((char *)handle - HEADER);
  live--;
  return hipSuccess;
}

__attribute__((destructor)) static void finish(void) { EXPECT(live == 0); }

hipError_t hipRuntimeGetVersion(int *version) { return *version = atoi(getenv("STAND_IN_VERSION")), hipSuccess; }
hipError_t hipGetDeviceCount(int *count) { return *count = 2, hipSuccess; }
hipError_t hipGetDevice(int *id) { return *id = current, hipSuccess; }
hipError_t hipSetDevice(int id) { return current = id, hipSuccess; }

hipError_t hipGetDeviceProperties(Properties *properties, int id) {
  *properties = (Properties){.totalGlobalMem = MEMORY_BYTES, .sharedMemPerBlock = 64 << 10, .multiProcessorCount = 104};
  strcpy(properties->name, "Stand-in");
  strcpy(properties->gcnArchName, id == 1 ? "gfx90a:sramecc+:xnack-" : "");
  return hipSuccess;
}

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags) {
  EXPECT(flags == hipStreamNonBlocking);
  return create(stream, 0);
}

hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned flags) {
  EXPECT(flags == hipEventDisableTiming || flags == hipEventDefault);
  return create(event, 0);
}

hipError_t hipStreamDestroy(hipStream_t stream) { return destroy(stream); }
hipError_t hipEventDestroy(hipEvent_t event) { return destroy(event); }
hipError_t hipStreamSynchronize(hipStream_t stream) { ENTERED; return hipSuccess; }
hipError_t hipDeviceSynchronize(void) { ENTERED; return hipSuccess; }
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) { ENTERED; return hipSuccess; }
hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags) { ENTERED; return hipSuccess; }
hipError_t hipEventElapsedTime(float *ms, hipEvent_t from, hipEvent_t to) { ENTERED; return *ms = 250, hipSuccess; }
// No release has this code.
hipError_t hipEventSynchronize(hipEvent_t event) { return 54321; }

/* The low bits of the address say what kind of memory it is in. */
hipError_t hipPointerGetAttributes(hipPointerAttribute_t *attributes, const void *start) {
  ENTERED;
  size_t kind = (size_t)start & 7;
  attributes->device = kind == 1 ? 0 : 1;
  attributes->isManaged = kind == 2;
  attributes->hostPointer = kind == 3 ? (void *)start : NULL;
  attributes->allocationFlags = kind == 4 ? hipDeviceMallocFinegrained : 0;
  return kind == 5 ? hipErrorInvalidValue : hipSuccess;
}

hipError_t hipMalloc(void **start, size_t size) {
  if (used_bytes + size > MEMORY_BYTES) return hipErrorOutOfMemory;
  used_bytes += size;
  return create(start, size);
}

hipError_t hipFree(void *start) {
  used_bytes -= *(size_t *)((char *)start - HEADER);
  return destroy(start);
}

hipError_t hipHostMalloc(void **start, size_t size, unsigned flags) {
  EXPECT(flags == (hipHostMallocMapped | hipHostMallocCoherent));
  return create(start, size);
}

hipError_t hipHostFree(void *start) { return destroy(start); }

hipError_t hipMemsetAsync(void *target, int byte, size_t len, hipStream_t stream) {
  ENTERED;
  return memset(target, byte, len), hipSuccess;
}

hipError_t hipMemcpyAsync(void *target, const void *source, size_t len, hipMemcpyKind kind, hipStream_t stream) {
  ENTERED;
  EXPECT(kind == hipMemcpyDefault);
  return memcpy(target, source, len), hipSuccess;
}

hipError_t hipModuleLoadData(hipModule_t *module, const void *code) {
  EXPECT((size_t)code % 8 == 0);
  create(module, sizeof code);
  return *(const void **)*module = code, hipSuccess;
}

hipError_t hipModuleUnload(hipModule_t module) {
  EXPECT(memcmp(*(const void **)module, "\177ELF", 4) == 0);
  return destroy(module);
}

hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t module, const char *symbol) {
  return *function = (hipFunction_t)module, strcmp(symbol, "kernel") ? hipErrorNotFound : hipSuccess;
}

hipError_t hipFuncGetAttribute(int *value, hipFunction_attribute which, hipFunction_t function) {
  ENTERED;
  EXPECT(which == HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES || which == HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  return *value = which == HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES ? 48 : 256, hipSuccess;
}

hipError_t hipDeviceGetLimit(size_t *value, enum hipLimit_t limit) {
  EXPECT(limit == hipLimitStackSize);
  return *value = stack_bytes, hipSuccess;
}

hipError_t hipDeviceSetLimit(enum hipLimit_t limit, size_t value) {
  ENTERED;
  EXPECT(limit == hipLimitStackSize);
  return stack_bytes = value, hipSuccess;
}

hipError_t hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, hipFunction_t function, int threads,
                                                              size_t shared_bytes) {
  ENTERED;
  return *blocks = 2048 / threads, hipSuccess;
}

// The kernel writes its launch's shape and its other parameters to the address that is its argument.
hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned blocks, unsigned blocks_y, unsigned blocks_z,
                                 unsigned threads, unsigned threads_y, unsigned threads_z, unsigned shared_bytes,
                                 hipStream_t stream, void **parameters, void **extra) {
  ENTERED;
  EXPECT(blocks_y * blocks_z * threads_y * threads_z == 1 && extra == NULL);
  size_t status = *(size_t *)parameters[0], sequence = *(unsigned *)parameters[1], capture = *(size_t *)parameters[3];
  size_t seen[] = {blocks, threads, shared_bytes, status, sequence, capture};
  return memcpy(*(void **)parameters[2], seen, sizeof seen), hipSuccess;
}
