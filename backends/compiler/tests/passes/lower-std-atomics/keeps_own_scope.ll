; An instruction with a GPU's scope does not come from `std`.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %at) {
  %old = atomicrmw add ptr %at, i32 1 syncscope("block") acq_rel
  ret void
}
