; Stands in for libdevice.

define double @__nv_sin(double %x) {
  ret double 4.2e1
}

define double @__nv_cos(double %x) {
  ret double 4.3e1
}
