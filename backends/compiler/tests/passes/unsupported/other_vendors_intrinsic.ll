; AMD's code generator lacks NVIDIA's intrinsics.
; with: gfx90a

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  %x = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  ret void
}

; check: violation: Unsupported
