; A GPU has `f64`.

define void @einkorn_kernel(ptr %status, i32 %sequence, double %x) {
  %y = fadd double %x, %x
  ret void
}
