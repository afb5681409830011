; The runtime can only test a pointer that is a field.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %base = load ptr, ptr %args
  %start = getelementptr i8, ptr %base, i64 4
  %view = call ptr @einkorn.marker.global(ptr %start)
  %i = load i64, ptr %captures
  %at = getelementptr [4 x float], ptr %view, i64 %i
  store float 0.0, ptr %at, align 4
  ret void
}
