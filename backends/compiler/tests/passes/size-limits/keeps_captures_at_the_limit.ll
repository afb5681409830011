; The arguments and captures just fit.
; with: most_captures

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  ret void
}
