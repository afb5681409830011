#pragma OPENCL FP_CONTRACT OFF

// Rust may read memory as another type than it wrote. The types with `_u` need no alignment.
#define MEMORY_TYPE(name, T) \
  typedef T __attribute__((may_alias)) name; \
  typedef T __attribute__((may_alias, aligned(1))) name##_u;
MEMORY_TYPE(u8, uchar) MEMORY_TYPE(u16, ushort) MEMORY_TYPE(u32, uint) MEMORY_TYPE(u64, ulong) MEMORY_TYPE(f32, float)
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
MEMORY_TYPE(f64, double)
#endif

// A pointer into any memory is a number. Its top bits are a tag, unless it is into global memory.
#define TAG_PRIVATE 0x3000000000000000UL
#define TAG_LOCAL 0x5000000000000000UL
#define IS(tag, p) ((p) >> 61 == tag >> 61)
#define ANY_ACCESS(T) \
  static inline T load_##T(ulong p) { \
    if (IS(TAG_PRIVATE, p)) return *(__private T*)(p - TAG_PRIVATE); \
    if (IS(TAG_LOCAL, p)) return *(__local T*)(p - TAG_LOCAL); \
    return *(__global T*)p; \
  } \
  static inline void store_##T(ulong p, T x) { \
    if (IS(TAG_PRIVATE, p)) *(__private T*)(p - TAG_PRIVATE) = x; \
    else if (IS(TAG_LOCAL, p)) *(__local T*)(p - TAG_LOCAL) = x; \
    else *(__global T*)p = x; \
  }
ANY_ACCESS(u8) ANY_ACCESS(u16) ANY_ACCESS(u32) ANY_ACCESS(u64) ANY_ACCESS(u16_u) ANY_ACCESS(u32_u) ANY_ACCESS(u64_u)

// What the kernel passes to every function.
#define LAUNCH_PARAMETERS ulong status, ulong constants, uint sequence, __local uchar* shared
#define LAUNCH status, constants, sequence, shared
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

// A thread that faults sets a flag, and all return behind the next barrier. Two flags take turns, or a fast thread could set one before a
// slow thread has read it.
#define DECLARE_FLAGS __local uint has_left[2]; uint turn = 0
#define CLEAR_FLAGS if (get_local_id(0) == 0) has_left[0] = has_left[1] = 0
#define AWAIT_ALL BARRIER; if (has_left[turn]) return; turn ^= 1

// LEAVE takes a thread that faults to that barrier. MEET leaves a note for the meeting and goes there.
//
// On NVIDIA's GPUs a barrier does not wait for threads that have ended, so they need no meeting. They must not have one: the compiler
// lets a diverged warp reach its barrier, which then opens too early or never.
#ifdef __NV_CL_C_VERSION
#define LEAVE(barrier) { has_left[turn] = 1; mem_fence(CLK_LOCAL_MEM_FENCE); return; }
#define MEET(note, alone) { note; alone }
#else
#define LEAVE(barrier) { has_left[turn] = 1; goto barrier; }
#define MEET(note, alone) { note; goto meeting; }
#endif

// NVIDIA's compiler takes the negation of a flag for an addition, and so gets an address wrong if the flag's sign is extended.
#ifdef __NV_CL_C_VERSION
#define MASK volatile
#else
#define MASK
#endif

// Intel's runtime for CPUs computes wrong results if it vectorises a kernel that has local arrays. It can crash on a loop that
// carries vectors, unless the condition is hidden, and when it optimises the function that stands for a recursion.
#ifdef cl_intel_vec_len_hint
#define SCALAR __attribute__((intel_vec_len_hint(1)))
#define HIDDEN volatile
#define UNOPTIMISED __attribute__((optnone))
#else
#define SCALAR
#define HIDDEN
#define UNOPTIMISED
#endif

// Intel's compiler for GPUs can recurse for ever on the index of a byte, if two counters of a loop depend on each other.
#if defined(cl_intel_subgroups) && !defined(cl_intel_vec_len_hint) && !defined(POCL_DEVICE_ADDRESS_BITS)
#define ADD_BYTES(p, count) ((__global uchar*)((ulong)(p) + (count)))
#else
#define ADD_BYTES(p, count) ((p) + (long)(count))
#endif

// PoCL's usual way to compile barriers fails on some that are conditional. A loop with barriers and two exits makes it use its general
// way, by continuations. This one never runs.
//
// That way gives all threads one copy of an array that only one continuation uses, even if it runs several times. So this loop uses each.
#ifdef POCL_DEVICE_ADDRESS_BITS
#define UNKNOWN (*(volatile __local uint*)memory)
#define USE(array) ((volatile uchar*)array)[UNKNOWN] = 0;
#define CHOOSE_CONTINUATIONS(uses) while (status == 0) { BARRIER; uses if (UNKNOWN) return; BARRIER; if (UNKNOWN) break; }
#else
#define CHOOSE_CONTINUATIONS(uses)
#endif

// Rounding twice gives the same quotient and root, since an f64 has more than twice the digits.
#ifdef ROUNDS_DIVISION
#define DIVIDE_EXACTLY(a, b) ((a) / (b))
#define SQRT_EXACTLY(a) sqrt(a)
#else
#define DIVIDE_EXACTLY(a, b) (float)((double)(a) / (double)(b))
#define SQRT_EXACTLY(a) (float)sqrt((double)(a))
#endif

// Atomics are relaxed, and fences give them their ordering, since only a fence orders both kinds of memory.
#ifdef cl_khr_int64_extended_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#endif
#ifdef HAS_C11_ATOMICS
#define atomic_fetch_xchg_explicit atomic_exchange_explicit
#define LOAD(T, space, at, scope) atomic_load_explicit((volatile space atomic_##T*)(at), memory_order_relaxed, memory_scope_##scope)
#define STORE(T, space, at, scope, x) atomic_store_explicit((volatile space atomic_##T*)(at), x, memory_order_relaxed, memory_scope_##scope)
#define UPDATE(T, space, at, scope, op, x) atomic_fetch_##op##_explicit((volatile space atomic_##T*)(at), x, memory_order_relaxed, memory_scope_##scope)
#define COMPARE_SWAP(T, space, at, scope, old, x) \
  atomic_compare_exchange_strong_explicit((volatile space atomic_##T*)(at), &old, x, memory_order_relaxed, memory_order_relaxed, memory_scope_##scope)
#define FENCE(order, scope) atomic_work_item_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE, memory_order_##order, memory_scope_##scope)
#else
#define LOAD(T, space, at, scope) (*(volatile space T*)(at))
#define STORE(T, space, at, scope, x) *(volatile space T*)(at) = (x)
#define UPDATE(T, space, at, scope, op, x) atom_##op((volatile space T*)(at), x)
#define COMPARE_SWAP(T, space, at, scope, old, x) old = atom_cmpxchg((volatile space T*)(at), old, x)
// OpenCL 1.2 has no fence between blocks. Of such devices, the driver lets only NVIDIA's run this.
#define FENCE(order, scope) asm volatile("membar.gl;" ::: "memory")
#endif

