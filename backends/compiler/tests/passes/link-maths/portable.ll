; The vendor's function also replaces the portable one.
; with: maths

declare double @fn_einkorn_primitives_maths_sin(double)

define void @einkorn_kernel(ptr %status, i32 %sequence, double %x) {
  %y = call double @fn_einkorn_primitives_maths_sin(double %x)
  ret void
}

; check: call double @__nv_sin
