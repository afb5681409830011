; The kernel calls no maths function.
; with: maths

declare double @fn_app_sin(double)

define void @einkorn_kernel(ptr %status, i32 %sequence, double %x) {
  %y = call double @fn_app_sin(double %x)
  ret void
}
