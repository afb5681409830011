; The loop asks to stay rolled.

@table = constant [99 x double] zeroinitializer

define void @_ZN7einkorn6launch4body6widest17h0123456789abcdefE(ptr %x, ptr %y, i64 %n, i64 %len) {
entry:
  call void asm sideeffect "/* einkorn: wide */", ""()
  br label %loop
loop:
  %k = phi i64 [ 0, %entry ], [ %next, %latch ]
  %i = call i64 asm "/* einkorn: independent */", "=r,0"(i64 %k) nounwind willreturn memory(none)
  %from = getelementptr double, ptr %x, i64 %i
  %to = getelementptr double, ptr %y, i64 %i
  br label %inner
inner:
  %l = phi i64 [ 0, %loop ], [ %more, %inner ]
  %at = getelementptr double, ptr @table, i64 %l
  %v = load double, ptr %at
  store volatile double %v, ptr %to ; times 40
  %more = add i64 %l, 1
  %ends = icmp eq i64 %more, 19
  br i1 %ends, label %latch, label %inner, !llvm.loop !1
latch:
  %next = add i64 %k, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

!1 = distinct !{!1, !2}
!2 = !{!"llvm.loop.unroll.disable"}
