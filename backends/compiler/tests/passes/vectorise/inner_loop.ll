; A sum that an inner loop carries becomes a vector, though it starts as a constant.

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
  %sum = phi double [ 0.0, %loop ], [ %new, %inner ]
  %at = getelementptr [64 x double], ptr %from, i64 %l
  %v = load double, ptr %at
  %new = fadd double %sum, %v
  %more = add i64 %l, 1
  %ends = icmp eq i64 %more, %len
  br i1 %ends, label %after, label %inner
after:
  %total = phi double [ %new, %inner ]
  store double %total, ptr %to
  br label %latch
latch:
  %next = add i64 %k, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; check: phi <8 x double>
