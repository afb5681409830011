; The call goes to the vendor's function, and no other function is linked.
; with: maths

declare double @einkorn.maths.sin(double)

define void @einkorn_kernel(ptr %status, i32 %sequence, double %x) {
  %y = call double @einkorn.maths.sin(double %x)
  ret void
}

; check: call double @__nv_sin
; not: @__nv_cos
; check: ret double 4.200000e+01
; not: @__nv_cos
