; Without permission, each operation is rounded.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %a = load double, ptr %args
  %b = load double, ptr %captures
  %p = fmul double %a, %a
  %s = fadd double %b, %p
  store double %s, ptr %status
  ret void
}
