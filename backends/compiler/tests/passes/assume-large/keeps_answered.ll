; `unroll-small-kernels` has answered already.
; with: unroll-small-kernels

define i1 @einkorn_kernel(ptr %status, i32 %sequence) {
  %is_small = call i1 @einkorn.marker.is_small(i32 100)
  ret i1 %is_small
}
