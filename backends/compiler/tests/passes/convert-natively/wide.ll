; A NaN must become zero.

declare i64 @llvm.fptoui.sat.i64.f64(double)

define i64 @convert(double %x) {
  %n = call i64 @llvm.fptoui.sat.i64.f64(double %x)
  ret i64 %n
}

; check: call i64 @llvm.nvvm.d2ull.rz
; check: select
