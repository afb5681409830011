; A loop does nothing but eight read-only loads.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %p, i1 %again) {
  br label %loop
loop:
  load i64, ptr %p, !invariant.load !0 ; times 8
  br i1 %again, label %loop, label %end
end:
  ret void
}

; check: fact: is_long
; check: fact: load_bound_loop
