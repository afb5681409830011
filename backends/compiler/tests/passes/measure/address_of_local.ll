; The address of a local variable becomes a number, which differs between the emulator's threads.

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  %local = alloca i64
  %address = ptrtoint ptr %local to i64
  ret void
}

; check: fact: may_diverge
