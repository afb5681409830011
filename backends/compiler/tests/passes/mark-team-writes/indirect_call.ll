; A call through a pointer may reach any function whose address is taken.

@table = constant ptr @closure

define void @fn_einkorn_launch_body_nested(ptr %cell) {
  call void %cell(ptr %cell)
  ret void
}

define void @closure(ptr %cell) {
  %own = alloca i32
  atomicrmw add ptr %cell, i32 1 monotonic
  ret void
}

; check: call void @einkorn.marker.nested_write(ptr %cell)
