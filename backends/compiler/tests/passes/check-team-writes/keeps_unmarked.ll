; `mark-team-writes` has not marked this write.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %p) {
  %cell = alloca i32
  atomicrmw add ptr %cell, i32 1 monotonic
  ret void
}
