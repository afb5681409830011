; The failing side of a dropped check goes, and so does the fact.
; with: needs_optimising

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
start:
  br i1 true, label %done, label %fail
fail:
  call void @fn_einkorn_primitives_fault_raise(i64 0)
  unreachable
done:
  ret void
}

; check: define void @einkorn_kernel
; not: call void
; check: ret void
; not: fact: needs_optimising
