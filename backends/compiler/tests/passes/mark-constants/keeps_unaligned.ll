; `ld.param` needs an aligned address.
; with: fast_copy

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %x = load i64, ptr %args, align 4
  ret void
}
