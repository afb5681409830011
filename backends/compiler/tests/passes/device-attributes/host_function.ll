; A function loses the host's attributes and calling convention.

define fastcc void @helper() noinline optnone "target-cpu"="x86-64" {
  ret void
}

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  call fastcc void @helper() noinline
  ret void
}

; check: define void @helper() #0
; check: call void @helper()
; not: noinline
; check: attributes #0 = { convergent nounwind }
