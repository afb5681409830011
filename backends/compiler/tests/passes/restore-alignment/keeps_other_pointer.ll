; The access is of another address.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
start:
  %p = load ptr, ptr %args
  %c = load i1, ptr %captures
  %x = load i64, ptr %p, align 1
  store i64 %x, ptr %status, align 8
  ret void
}
