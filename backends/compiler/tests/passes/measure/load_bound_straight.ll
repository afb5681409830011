; A block does nothing but sixteen read-only loads.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %p) {
  load i64, ptr %p, !invariant.load !0 ; times 16
  ret void
}

; not: fact: is_long
; check: fact: load_bound_straight
