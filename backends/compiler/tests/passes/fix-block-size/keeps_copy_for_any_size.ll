; This copy may be launched with any block size.
; with: any_block fast_copy

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args) {
  %view = load ptr, ptr %args
  %size = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %sum = add i32 %size, %thread
  store i32 %sum, ptr %view
  ret void
}
