; One field of pairs is picked from a wide load, which ends with the last field.

define void @_ZN7einkorn6launch4body6widest17h0123456789abcdefE(ptr %x, ptr %y, i64 %n, i64 %len) {
entry:
  call void asm sideeffect "/* einkorn: wide */", ""()
  br label %loop
loop:
  %k = phi i64 [ 0, %entry ], [ %next, %latch ]
  %i = call i64 asm "/* einkorn: independent */", "=r,0"(i64 %k) nounwind willreturn memory(none)
  %from = getelementptr [2 x double], ptr %x, i64 %i
  %to = getelementptr double, ptr %y, i64 %i
  %v = load double, ptr %from
  store double %v, ptr %to
  br label %latch
latch:
  %next = add i64 %k, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; check: load <7 x i64>
; nextln: <i32 0, i32 2, i32 4, i32 6>
