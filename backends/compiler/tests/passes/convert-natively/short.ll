; One instruction is enough.

declare i32 @llvm.fptosi.sat.i32.f32(float)

define i32 @convert(float %x) {
  %n = call i32 @llvm.fptosi.sat.i32.f32(float %x)
  ret i32 %n
}

; check: call i32 @llvm.nvvm.f2i.rz
; nextln: ret
