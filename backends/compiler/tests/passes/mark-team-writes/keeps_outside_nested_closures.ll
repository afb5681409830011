; No nested closure reaches the update.

define void @fn_einkorn_launch_body_run(ptr %cell) {
  call void @closure(ptr %cell)
  ret void
}

define void @closure(ptr %cell) {
  %own = alloca i32
  atomicrmw add ptr %cell, i32 1 monotonic
  ret void
}
