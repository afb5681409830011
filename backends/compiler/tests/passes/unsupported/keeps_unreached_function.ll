; Only a function that the kernel does not reach makes the foreign call.

declare void @getpid()

define void @unused() {
  call void @getpid()
  ret void
}

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  ret void
}
