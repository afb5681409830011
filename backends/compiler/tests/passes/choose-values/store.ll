; A store to the chosen variable becomes a choice for each, between the new value and its old one.

define double @pick(i1 %flag, double %x, double %y) {
entry:
  %a = alloca double
  %b = alloca double
  store double %x, ptr %a
  store double %y, ptr %b
  %p = select i1 %flag, ptr %a, ptr %b
  store double 1.0, ptr %p
  %first = load double, ptr %a
  %second = load double, ptr %b
  %v = fsub double %first, %second
  ret double %v
}

; not: alloca
; check: select i1 %flag, double 1.000000e+00, double %x
; check: select i1 %flag, double %y, double 1.000000e+00
