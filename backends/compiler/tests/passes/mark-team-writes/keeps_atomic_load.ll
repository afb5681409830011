; A load writes nothing.

define void @fn_einkorn_launch_body_nested(ptr %cell) {
  call void @closure(ptr %cell)
  ret void
}

define void @closure(ptr %cell) {
  %own = alloca i32
  load atomic i32, ptr %cell monotonic, align 4
  ret void
}
