; The address is unknown, so it is tested at run time.

define void @einkorn.nested_update(i1 %is_local) {
  ret void
}

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %p) {
  %cell = load ptr, ptr %p
  call void @einkorn.marker.nested_write(ptr %cell)
  ret void
}

; check: $(is_local=%\d+) = call i1 @llvm.nvvm.isspacep.local(ptr %cell)
; nextln: call void @einkorn.nested_update(i1 $is_local)
; check: fact: may_diverge
