; The local variables just fit.
; with: measure

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  %local = alloca [512000 x i8]
  ret void
}
