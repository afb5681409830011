; Another function does not have those parameters.

define void @helper() {
  %a = call ptr @einkorn.marker.status()
  %b = call i32 @einkorn.marker.sequence()
  call void (...) @opaque(ptr %a, i32 %b)
  ret void
}

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  call void @helper()
  ret void
}
