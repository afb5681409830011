; Safe code cannot write a shared variable with a plain store.

define void @fn_einkorn_launch_body_nested(ptr %cell) {
  call void @closure(ptr %cell)
  ret void
}

define void @closure(ptr %cell) {
  %own = alloca i32
  store i32 1, ptr %cell
  ret void
}
