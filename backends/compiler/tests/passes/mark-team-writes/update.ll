; An atomic update in a nested closure is marked, and so is the closure's own variable.

define void @fn_einkorn_launch_body_nested(ptr %cell) {
  call void @closure(ptr %cell)
  ret void
}

define void @closure(ptr %cell) {
  %own = alloca i32
  atomicrmw add ptr %cell, i32 1 monotonic
  ret void
}

; check: %own = alloca i32, align 4, !einkorn.private
; check: call void @einkorn.marker.nested_write(ptr %cell)
; nextln: atomicrmw
