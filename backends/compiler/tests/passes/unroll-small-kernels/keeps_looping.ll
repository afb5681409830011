; An earlier attempt has found a loop in the kernel.
; with: loops

define i1 @einkorn_kernel(ptr %status, i32 %sequence) {
  %is_small = call i1 @einkorn.marker.is_small(i32 3)
  ret i1 %is_small
}
