; The kernel calls a function that has no bitcode.

declare void @getpid()

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  call void @getpid()
  ret void
}

; check: violation: Foreign("getpid")
