; The write is to a variable of the team's body, so the kernel will be refused.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %p) {
  %cell = alloca i32
  call void @einkorn.marker.nested_write(ptr %cell)
  ret void
}

; check: call void @einkorn.refused.shared_variable()
; nextln: ret void
