; The same kernel gets AMD's primitives. Its block size is open, so only the largest is known.
; with: gfx90a any_block

declare i32 @einkorn.simt.thread_index()
declare ptr @einkorn.memory.global(ptr)

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  %id = call i32 @einkorn.simt.thread_index()
  %view = call ptr @einkorn.memory.global(ptr %status)
  ret void
}

; check: call range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
