; The loop loads and stores an element under a condition.
; check: "llvm.loop.vectorize.enable", i1 false

define void @f(ptr %c, ptr %a, ptr %y, i64 %n) "target-features"="+avx,+avx2" {
entry:
  br label %loop
loop:
  %k = phi i64 [ 0, %entry ], [ %next, %latch ]
  %test = getelementptr i32, ptr %c, i64 %k
  %own = getelementptr i32, ptr %a, i64 %k
  %out = getelementptr i32, ptr %y, i64 %k
  %new = load i32, ptr %test, !invariant.load !0
  %taken = icmp sgt i32 %new, 0
  br i1 %taken, label %exchange, label %latch
exchange:
  %before = load i32, ptr %own
  store i32 %new, ptr %own
  br label %latch
latch:
  %old = phi i32 [ %before, %exchange ], [ 9, %loop ]
  store i32 %old, ptr %out
  %next = add i64 %k, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
