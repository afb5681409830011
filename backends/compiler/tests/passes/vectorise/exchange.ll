; A masked load of memory that changes is hidden from `instcombine`.
; check: $(frozen=%\d+) = freeze <8 x i32>
; nextln: @llvm.masked.store
; nextln: , <8 x i32> $frozen

define void @_ZN7einkorn6launch4body6widest17h0123456789abcdefE(ptr %c, ptr %a, ptr %y, i64 %n) {
entry:
  call void asm sideeffect "/* einkorn: wide */", ""()
  br label %loop
loop:
  %k = phi i64 [ 0, %entry ], [ %next, %latch ]
  %i = call i64 asm "/* einkorn: independent */", "=r,0"(i64 %k) nounwind willreturn memory(none)
  %test = getelementptr i32, ptr %c, i64 %i
  %own = getelementptr i32, ptr %a, i64 %i
  %out = getelementptr i32, ptr %y, i64 %i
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
