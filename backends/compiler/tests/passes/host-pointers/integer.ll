; The address is captured as a number, and offset.

define i64 @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %address = load i64, ptr %captures
  %start = inttoptr i64 %address to ptr
  %pointer = getelementptr i8, ptr %start, i64 8
  %value = load i64, ptr %pointer
  ret i64 %value
}

; check: violation: CapturedReference
