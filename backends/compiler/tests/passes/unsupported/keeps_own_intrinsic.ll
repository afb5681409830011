; AMD's code generator has this intrinsic.
; with: gfx90a

define void @einkorn_kernel(ptr %status, i32 %sequence, float %x) {
  %y = call float @llvm.exp2.f32(float %x)
  ret void
}
