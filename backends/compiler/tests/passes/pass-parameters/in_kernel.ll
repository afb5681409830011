; The markers become the kernel's first two parameters.

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  %a = call ptr @einkorn.marker.status()
  %b = call i32 @einkorn.marker.sequence()
  call void (...) @opaque(ptr %a, i32 %b)
  ret void
}

; check: @opaque(ptr %status, i32 %sequence)
