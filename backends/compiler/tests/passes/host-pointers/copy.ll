; The kernel copies from a captured reference.

define i64 @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %pointer = load ptr, ptr %captures
  %local = alloca i64
  call void @llvm.memcpy.p0.p0.i64(ptr %local, ptr %pointer, i64 8, i1 false)
  %value = load i64, ptr %local
  ret i64 %value
}

; check: violation: CapturedReference
