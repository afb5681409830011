; The load may be valid only because the view is not empty, so the first iteration's check goes with it.

define void @_ZN7einkorn6launch4body6widest17h0123456789abcdefE(ptr %c, ptr %y, i64 %n, i64 %len) {
entry:
  call void asm sideeffect "/* einkorn: wide */", ""()
  br label %loop
loop:
  %k = phi i64 [ 0, %entry ], [ %next, %latch ]
  %i = call i64 asm "/* einkorn: independent */", "=r,0"(i64 %k) nounwind willreturn memory(none)
  %to = getelementptr double, ptr %y, i64 %i
  %inside = icmp ult i64 %i, %len
  br i1 %inside, label %latch, label %fail
latch:
  %v = load double, ptr %c, !invariant.load !{}
  store double %v, ptr %to
  %next = add i64 %k, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
fail:
  %bad = phi i64 [ %i, %loop ]
  call void @fn_einkorn_primitives_fault_raise(i64 %bad)
  unreachable
}

; check: icmp eq i64 %len, 0
; nextln: label %fail, label %entry
; not: load double
; check: icmp ult i64 %i, %len
; not: load double
; check: entry:
; nextln: load double, ptr %c
