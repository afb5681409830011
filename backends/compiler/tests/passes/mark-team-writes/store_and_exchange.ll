; An atomic store and a compare-and-exchange are marked too.

define void @fn_einkorn_launch_body_nested(ptr %cell) {
  call void @closure(ptr %cell)
  ret void
}

define void @closure(ptr %cell) {
  %own = alloca i32
  store atomic i32 1, ptr %cell monotonic, align 4
  cmpxchg ptr %cell, i32 0, i32 1 monotonic monotonic
  ret void
}

; check: call void @einkorn.marker.nested_write(ptr %cell)
; nextln: store atomic
; nextln: call void @einkorn.marker.nested_write(ptr %cell)
; nextln: cmpxchg
