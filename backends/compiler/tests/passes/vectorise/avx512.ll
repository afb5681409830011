; The copy for AVX-512 has masked stores of bytes.

define void @_ZN7einkorn6launch4body6widest17h0123456789abcdefE(ptr %x, ptr %y, i64 %n, i64 %len) {
entry:
  call void asm sideeffect "/* einkorn: avx512 */", ""()
  call void asm sideeffect "/* einkorn: wide */", ""()
  br label %loop
loop:
  %k = phi i64 [ 0, %entry ], [ %next, %latch ]
  %i = call i64 asm "/* einkorn: independent */", "=r,0"(i64 %k) nounwind willreturn memory(none)
  %from = getelementptr i8, ptr %x, i64 %i
  %to = getelementptr i8, ptr %y, i64 %i
  %v = load i8, ptr %from
  store i8 %v, ptr %to
  br label %latch
latch:
  %next = add i64 %k, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; check: @llvm.masked.store.v32i8
