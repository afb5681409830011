; `std` has no atomic floats.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %at) {
  %old = atomicrmw fadd ptr %at, float 1.0 acq_rel
  ret void
}
