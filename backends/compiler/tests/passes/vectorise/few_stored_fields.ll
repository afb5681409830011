; Six iterations that store fields run as a pack of four, since a pack of eight would never be full.
; check: store <8 x i64>

define void @_ZN7einkorn6launch4body6widest17h0123456789abcdefE(ptr %x, ptr %y, i64 %n, i64 %len) {
entry:
  call void asm sideeffect "/* einkorn: avx512 */", ""()
  call void asm sideeffect "/* einkorn: wide */", ""()
  br label %loop
loop:
  %k = phi i64 [ 0, %entry ], [ %next, %latch ]
  %i = call i64 asm "/* einkorn: independent */", "=r,0"(i64 %k) nounwind willreturn memory(none)
  %from = getelementptr double, ptr %x, i64 %i
  %v = load double, ptr %from
  %w = fmul double %v, %v
  %first = getelementptr [2 x double], ptr %y, i64 %i
  %second = getelementptr i8, ptr %first, i64 8
  store double %v, ptr %first
  store double %w, ptr %second
  br label %latch
latch:
  %next = add i64 %k, 1
  %done = icmp eq i64 %next, 6
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
