; The field lies outside one of the variables.

define double @pick(i1 %flag, double %x, double %y, ptr %outside, i64 %k) {
entry:
  %a = alloca [16 x i8], align 8
  %b = alloca [32 x i8], align 8
  %a1 = getelementptr i8, ptr %a, i64 8
  %b1 = getelementptr i8, ptr %b, i64 8
  store double %x, ptr %a1
  store double %y, ptr %b1
  %p = select i1 %flag, ptr %a, ptr %b
  %at = getelementptr i8, ptr %p, i64 16
  %v = load double, ptr %at
  ret double %v
}
