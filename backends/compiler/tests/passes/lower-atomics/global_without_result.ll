; A relaxed addition to a view, whose result is not used, is a `red` on global memory.

declare i32 @einkorn.instruction.8590196740(ptr, i32, i32)

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %p) {
  %at = call ptr @einkorn.marker.global(ptr %p)
  %old = call i32 @einkorn.instruction.8590196740(ptr %at, i32 1, i32 0)
  ret void
}

; check: red.relaxed.gpu.global.add.u32
; sameln: ptr addrspace(1)
