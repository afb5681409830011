; What is not fused now loses its permission, so that no copy fuses it later.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %a = load double, ptr %args
  %b = load double, ptr %captures
  %p = fmul contract double %a, %a
  store double %p, ptr %args
  %s = fadd contract double %a, %b
  store double %s, ptr %status
  ret void
}

; check: = fmul double %a, %a
; check: = fadd double %a, %b
