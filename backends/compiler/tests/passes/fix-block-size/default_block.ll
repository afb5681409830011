; The size is a constant, and bounds the index of the thread.
; with: any_block fast_copy default_block

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args) {
  %view = load ptr, ptr %args
  %size = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %sum = add i32 %size, %thread
  store i32 %sum, ptr %view
  ret void
}

; check: call range(i32 0, 256) i32 @llvm.nvvm.read.ptx.sreg.tid.x()
; nextln: add i32 256, %thread
; check: fact: needs_optimising
