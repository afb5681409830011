; A copy of the chosen variable becomes a choice between elements.

define i64 @pick(i1 %flag, i64 %x, i64 %y) {
entry:
  %a = alloca [16 x i8], align 8
  %b = alloca [16 x i8], align 8
  %c = alloca [16 x i8], align 8
  %a1 = getelementptr i8, ptr %a, i64 8
  %b1 = getelementptr i8, ptr %b, i64 8
  store i64 %x, ptr %a1
  store i64 %y, ptr %b1
  %p = select i1 %flag, ptr %a, ptr %b
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %c, ptr align 8 %p, i64 16, i1 false)
  %at = getelementptr i8, ptr %c, i64 8
  %v = load i64, ptr %at
  ret i64 %v
}

; not: alloca
; check: select i1 %flag, i64 %x, i64 %y
