; The copies could also use the freedom of `algebraic_add` and `algebraic_div` in different ways.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %a = load double, ptr %args
  %b = load double, ptr %captures
  %q = fdiv reassoc nsz arcp contract double %a, %b
  %s = fadd reassoc nsz arcp contract double %q, %b
  store double %s, ptr %status
  ret void
}

; check: = fdiv double %a, %b
; check: = fadd double
