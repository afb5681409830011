; A `fused()` kernel may contract its own arithmetic, but not that of a maths library.
; with: fused

define double @fn_app_step(double %x) {
  %y = fmul double %x, %x
  ret double %y
}

define double @fn_libm_math_sin(double %x) {
  %y = fmul double %x, %x
  ret double %y
}

define double @fn_einkorn_primitives_maths_sin(double %x) {
  %y = fmul double %x, %x
  ret double %y
}

; check: fmul contract double
; not: contract
