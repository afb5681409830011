; Inlining would double the code.

define internal void @body(ptr %p) {
  store volatile i32 0, ptr %p
  ret void
}

define void @einkorn_kernel(ptr %p) {
  call void @body(ptr %p)
  call void @body(ptr %p)
  ret void
}
