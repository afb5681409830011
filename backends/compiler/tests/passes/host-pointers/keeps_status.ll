; The first two parameters are not captures, and pointers in the status are valid on the GPU.

define i64 @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %pointer = load ptr, ptr %status
  %value = load i64, ptr %pointer
  ret i64 %value
}
