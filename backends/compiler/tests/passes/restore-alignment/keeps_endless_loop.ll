; The loop may never be left.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
start:
  %p = load ptr, ptr %args
  %c = load i1, ptr %captures
  %x = load i64, ptr %p, align 1
  br label %loop
loop:
  br i1 %c, label %loop, label %after
after:
  store i64 %x, ptr %p, align 8
  ret void
}
