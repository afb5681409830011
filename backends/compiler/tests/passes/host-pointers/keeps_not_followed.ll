; The kernel only returns the address.

define i64 @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %pointer = load ptr, ptr %captures
  %value = ptrtoint ptr %pointer to i64
  ret i64 %value
}
