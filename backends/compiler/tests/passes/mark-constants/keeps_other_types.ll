; Pointers and floats change too often, and PTX has no register for a byte.
; with: fast_copy

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %p = load ptr, ptr %args
  %x = load double, ptr %captures
  %byte = load i8, ptr %captures
  ret void
}
