; Any other kernel rounds after each operation.

define double @fn_app_step(double %x) {
  %y = fmul double %x, %x
  ret double %y
}

; check: %y = fmul double
