; The load is of no one field.
; with: fast_copy

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %at = getelementptr i64, ptr %args, i32 %sequence
  %x = load i64, ptr %at
  ret void
}
