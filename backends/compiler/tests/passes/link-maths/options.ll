; libdevice's questions are answered: subnormals are kept, and square roots are exact.
; with: maths

@ftz = constant [11 x i8] c"__CUDA_FTZ\00"
@sqrt = constant [17 x i8] c"__CUDA_PREC_SQRT\00"

declare i32 @__nvvm_reflect(ptr)
declare double @einkorn.maths.sin(double)

define void @einkorn_kernel(ptr %status, i32 %sequence, double %x) {
  %y = call double @einkorn.maths.sin(double %x)
  %flushes = call i32 @__nvvm_reflect(ptr @ftz)
  %is_exact = call i32 @__nvvm_reflect(ptr @sqrt)
  call void (...) @opaque(i32 %flushes, i32 %is_exact)
  ret void
}

; check: @opaque(i32 0, i32 1)
