; Only the kernel itself needed the parameters, and its stack is bounded.
; with: pass-parameters

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  %a = call ptr @einkorn.marker.status()
  %b = call i32 @einkorn.marker.sequence()
  call void (...) @opaque(ptr %a, i32 %b)
  ret void
}
