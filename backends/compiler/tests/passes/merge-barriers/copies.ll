; The two copies become one call, behind which the threads branch again.

declare i32 @barrier(i32) convergent

define i32 @einkorn_kernel(ptr %status, i32 %sequence, i1 %c) {
  br i1 %c, label %a, label %b
a:
  call void @einkorn.marker.copy(i32 0)
  %x = call i32 @barrier(i32 1)
  ret i32 %x
b:
  call void @einkorn.marker.copy(i32 0)
  %y = call i32 @barrier(i32 2)
  %z = add i32 %y, 1
  ret i32 %z
}

; not: call i32 @barrier
; check: call i32 @barrier(i32 %
; not: call i32 @barrier
; check: switch
; not: call
