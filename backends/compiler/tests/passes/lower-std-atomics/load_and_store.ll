; An acquiring load has a fence behind it, and a sequentially consistent store has one before it.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %at) {
  %old = load atomic i32, ptr %at acquire, align 4
  store atomic i32 1, ptr %at seq_cst, align 4
  ret void
}

; not: fence
; check: load atomic i32, ptr %at monotonic
; nextln: fence acq_rel
; check: fence seq_cst
; nextln: store atomic i32 %value, ptr %at monotonic
; nextln: ret void
