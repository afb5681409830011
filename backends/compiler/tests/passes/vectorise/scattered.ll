; LLVM must not vectorise a loop whose scatter does not pay either.
; not: x double>
; check: "llvm.loop.vectorize.enable", i1 false

define void @_ZN7einkorn6launch4body6widest17h0123456789abcdefE(ptr %x, ptr %y, i64 %n, i64 %len) {
entry:
  call void asm sideeffect "/* einkorn: avx512 */", ""()
  call void asm sideeffect "/* einkorn: wide */", ""()
  br label %loop
loop:
  %k = phi i64 [ 0, %entry ], [ %next, %latch ]
  %i = call i64 asm "/* einkorn: independent */", "=r,0"(i64 %k) nounwind willreturn memory(none)
  %to = getelementptr [6 x double], ptr %y, i64 %i
  store double 1.0, ptr %to
  br label %latch
latch:
  %next = add i64 %k, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
