; A closure that makes a nested call itself is the body of a vector, so its variables are not private.

define void @fn_einkorn_launch_body_nested(ptr %cell) {
  call void @closure(ptr %cell)
  ret void
}

define void @closure(ptr %cell) {
  %own = alloca i32
  atomicrmw add ptr %cell, i32 1 monotonic
  call void @fn1_einkorn_launch_body_nested()
  ret void
}

define void @fn1_einkorn_launch_body_nested() {
  ret void
}

; not: !einkorn.private
; check: call void @einkorn.marker.nested_write(ptr %cell)
