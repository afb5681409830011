; The running sums of a reduction start at a cache line.
; check: %sums = alloca [64 x float], align 64

define void @_ZN7einkorn6launch4body6widest17h0123456789abcdefE(ptr %x, i64 %n) {
entry:
  %sums = alloca [64 x float], align 4
  call void asm sideeffect "/* einkorn: avx512 */", ""()
  call void asm sideeffect "/* einkorn: wide */", ""()
  call void @llvm.lifetime.start.p0(ptr %sums)
  br label %loop
loop:
  %k = phi i64 [ 0, %entry ], [ %next, %loop ]
  %i = call i64 asm "/* einkorn: independent */", "=r,0"(i64 %k) nounwind willreturn memory(none)
  %from = getelementptr float, ptr %x, i64 %i
  %own = getelementptr float, ptr %sums, i64 %i
  %term = load float, ptr %from
  %old = load float, ptr %own
  %new = fadd float %old, %term
  store float %new, ptr %own
  %next = add i64 %k, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
