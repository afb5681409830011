; Calls with different numbers come from different source lines, so each stays a call of its own.

declare i32 @barrier(i32) convergent

define i32 @einkorn_kernel(ptr %status, i32 %sequence, i1 %c) {
  br i1 %c, label %a, label %b
a:
  call void @einkorn.marker.copy(i32 0)
  %x = call i32 @barrier(i32 1)
  ret i32 %x
b:
  call void @einkorn.marker.copy(i32 1)
  %y = call i32 @barrier(i32 2)
  %z = add i32 %y, 1
  ret i32 %z
}

; check: call i32 @barrier
; check: call i32 @barrier
