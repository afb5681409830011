; The four components are computed alike, and fill a vector.

define void @_ZN7einkorn6launch4body6widest17h0123456789abcdefE(ptr %x, ptr %y, i64 %n, i64 %len) {
entry:
  call void asm sideeffect "/* einkorn: wide */", ""()
  br label %loop
loop:
  %k = phi i64 [ 0, %entry ], [ %next, %latch ]
  %i = call i64 asm "/* einkorn: independent */", "=r,0"(i64 %k) nounwind willreturn memory(none)
  %from0 = getelementptr [4 x double], ptr %x, i64 %i, i64 0
  %to0 = getelementptr [4 x double], ptr %y, i64 %i, i64 0
  %a0 = load double, ptr %from0
  %b0 = fdiv double 1.0, %a0
  %c0 = fdiv double %b0, %a0
  %d0 = fdiv double %c0, %a0
  store double %d0, ptr %to0
  %from1 = getelementptr [4 x double], ptr %x, i64 %i, i64 1
  %to1 = getelementptr [4 x double], ptr %y, i64 %i, i64 1
  %a1 = load double, ptr %from1
  %b1 = fdiv double 1.0, %a1
  %c1 = fdiv double %b1, %a1
  %d1 = fdiv double %c1, %a1
  store double %d1, ptr %to1
  %from2 = getelementptr [4 x double], ptr %x, i64 %i, i64 2
  %to2 = getelementptr [4 x double], ptr %y, i64 %i, i64 2
  %a2 = load double, ptr %from2
  %b2 = fdiv double 1.0, %a2
  %c2 = fdiv double %b2, %a2
  %d2 = fdiv double %c2, %a2
  store double %d2, ptr %to2
  %from3 = getelementptr [4 x double], ptr %x, i64 %i, i64 3
  %to3 = getelementptr [4 x double], ptr %y, i64 %i, i64 3
  %a3 = load double, ptr %from3
  %b3 = fdiv double 1.0, %a3
  %c3 = fdiv double %b3, %a3
  %d3 = fdiv double %c3, %a3
  store double %d3, ptr %to3
  br label %latch
latch:
  %next = add i64 %k, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
