; The store's index is computed, so the variables stay in memory anyway.

define double @pick(i1 %flag, double %x, i64 %k) {
entry:
  %a = alloca [16 x i8], align 8
  %b = alloca [16 x i8], align 8
  %p = select i1 %flag, ptr %a, ptr %b
  %at = getelementptr double, ptr %p, i64 %k
  store double %x, ptr %at
  %v = load double, ptr %a
  ret double %v
}
