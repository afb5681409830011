; LLVM clamps the float, which is as short.

declare i8 @llvm.fptoui.sat.i8.f32(float)

define i8 @convert(float %x) {
  %n = call i8 @llvm.fptoui.sat.i8.f32(float %x)
  ret i8 %n
}
