; A pack would run past the last running result.

define void @_ZN7einkorn6launch4body6widest17h0123456789abcdefE(ptr %x, i64 %n) {
entry:
  %sums = alloca [16 x double]
  call void @llvm.lifetime.start.p0(ptr %sums)
  call void asm sideeffect "/* einkorn: wide */", ""()
  br label %loop
loop:
  %k = phi i64 [ 1, %entry ], [ %next, %loop ]
  %i = call i64 asm "/* einkorn: independent */", "=r,0"(i64 %k) nounwind willreturn memory(none)
  %from = getelementptr double, ptr %x, i64 %i
  %term = load double, ptr %from
  %low = and i64 %i, 15
  %way = call i64 asm "/* einkorn: way */", "=r,0,r,r"(i64 %low, i64 %i, i64 16) nounwind willreturn memory(none)
  %at = getelementptr double, ptr %sums, i64 %way
  %old = load double, ptr %at
  %new = fadd double %old, %term
  store double %new, ptr %at
  %next = add i64 %k, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
