; The load gets the least that the paths claim.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
start:
  %p = load ptr, ptr %args
  %c = load i1, ptr %captures
  %x = load i64, ptr %p, align 1
  br i1 %c, label %left, label %right
left:
  store i64 %x, ptr %p, align 8
  ret void
right:
  store i64 %x, ptr %p, align 4
  ret void
}

; check: %x = load i64, ptr %p, align 4
