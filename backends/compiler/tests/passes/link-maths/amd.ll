; AMD's library has other names.
; with: gfx90a maths

declare double @einkorn.maths.sin(double)

define void @einkorn_kernel(ptr %status, i32 %sequence, double %x) {
  %y = call double @einkorn.maths.sin(double %x)
  ret void
}

; check: call double @__ocml_sin_f64
