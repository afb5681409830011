; Every code generator has this intrinsic.

define void @einkorn_kernel(ptr %status, i32 %sequence, float %x) {
  %y = call float @llvm.sqrt.f32(float %x)
  ret void
}
