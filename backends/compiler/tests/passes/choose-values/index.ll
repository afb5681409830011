; Arrays of one size can be loaded at any index that suits the chosen one.

define double @pick(i1 %flag, double %x, double %y, ptr %outside, i64 %k) {
entry:
  %a = alloca [16 x i8], align 8
  %b = alloca [16 x i8], align 8
  %a1 = getelementptr i8, ptr %a, i64 8
  %b1 = getelementptr i8, ptr %b, i64 8
  store double %x, ptr %a1
  store double %y, ptr %b1
  %p = select i1 %flag, ptr %a, ptr %b
  %at = getelementptr double, ptr %p, i64 %k
  %v = load double, ptr %at
  ret double %v
}

; not: select i1 %flag, ptr
; check: select i1 %flag, double
