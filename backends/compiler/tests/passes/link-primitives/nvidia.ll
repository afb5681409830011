; The kernel gets the shared and NVIDIA's primitives that it calls, with the block size filled in.

declare i32 @einkorn.simt.thread_index()
declare ptr @einkorn.memory.global(ptr)

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  %id = call i32 @einkorn.simt.thread_index()
  %view = call ptr @einkorn.memory.global(ptr %status)
  ret void
}

; unordered: call range(i32 0, 256) i32 @llvm.nvvm.read.ptx.sreg.tid.x()
; unordered: call ptr @einkorn.marker.global
