; The accesses claim that alignment already.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %start = load ptr, ptr %args
  %view = call ptr @einkorn.marker.global(ptr %start)
  %i = load i64, ptr %captures
  %at = getelementptr [4 x float], ptr %view, i64 %i
  store float 0.0, ptr %at, align 16
  ret void
}
