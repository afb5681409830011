; Four bytes cannot hold an address.

define i64 @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %number = load i32, ptr %captures
  %pointer = inttoptr i32 %number to ptr
  %value = load i64, ptr %pointer
  ret i64 %value
}
