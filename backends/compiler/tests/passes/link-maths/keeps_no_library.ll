; The build has no library of the vendor.

declare double @einkorn.maths.sin(double)

define void @einkorn_kernel(ptr %status, i32 %sequence, double %x) {
  %y = call double @einkorn.maths.sin(double %x)
  ret void
}
