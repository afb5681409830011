; All `fmt` methods have one type, so the type of a call does not show that it reaches this one.

define i64 @read_fmt(ptr %x) {
  %value = load i64, ptr %x
  ret i64 %value
}

@table = constant ptr @read_fmt

define i64 @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %pointer = load ptr, ptr %captures
  %function = load ptr, ptr @table
  %value = call i64 %function(ptr %pointer)
  ret i64 %value
}
