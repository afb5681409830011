; Extraction has found no copies.

declare i32 @barrier(i32) convergent

define i32 @einkorn_kernel(ptr %status, i32 %sequence, i1 %c) {
  br i1 %c, label %a, label %b
a:
  %x = call i32 @barrier(i32 1)
  ret i32 %x
b:
  %y = call i32 @barrier(i32 2)
  %z = add i32 %y, 1
  ret i32 %z
}
