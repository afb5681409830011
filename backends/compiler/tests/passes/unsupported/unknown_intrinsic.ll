; NVIDIA's code generator would need a library for this intrinsic.

define void @einkorn_kernel(ptr %status, i32 %sequence, float %x) {
  %y = call float @llvm.exp2.f32(float %x)
  ret void
}

; check: violation: Unsupported("`llvm.exp2.f32`")
