; Nothing needs the lines.

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  %x = add i32 %sequence, 1
  ret void
}
