; The callee is inlined and unwinding is removed. What the kernel does not reach is deleted, except a hook.

declare i32 @personality(...)

define void @unused() {
  ret void
}

define void @einkorn.overflow() {
  ret void
}

define i32 @seven() {
  ret i32 7
}

define i32 @einkorn_kernel(ptr %status, i32 %sequence) personality ptr @personality {
  %x = invoke i32 @seven() to label %done unwind label %cleanup
done:
  ret i32 %x
cleanup:
  %panic = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %panic
}

; not: @unused
; check: @einkorn.overflow
; not: @seven
; check: @einkorn_kernel
; not: personality
; check: ret i32 7
; not: landingpad
