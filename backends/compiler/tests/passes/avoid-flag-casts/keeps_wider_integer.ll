; ptxas converts other integers correctly.

define void @einkorn_kernel(ptr %status, i32 %sequence, i8 %flag) {
  %x = uitofp i8 %flag to float
  ret void
}
