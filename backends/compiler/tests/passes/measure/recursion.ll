; A function calls itself.

define void @helper() {
  call void @helper()
  ret void
}

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  call void @helper()
  ret void
}

; check: fact: unbounded_stack
