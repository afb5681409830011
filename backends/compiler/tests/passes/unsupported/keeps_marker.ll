; A later pass replaces each marker.

declare void @einkorn.marker.halt()

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  call void @einkorn.marker.halt()
  ret void
}
