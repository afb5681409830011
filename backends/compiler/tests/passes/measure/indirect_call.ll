; A call through a pointer may recurse.

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  call void %status()
  ret void
}

; check: fact: unbounded_stack
