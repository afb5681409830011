; A call through a pointer may reach any function of its type whose address is taken.

define i64 @read(ptr %x) {
  %value = load i64, ptr %x
  ret i64 %value
}

@table = constant ptr @read

define i64 @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %pointer = load ptr, ptr %captures
  %function = load ptr, ptr @table
  %value = call i64 %function(ptr %pointer)
  ret i64 %value
}

; check: violation: CapturedReference
