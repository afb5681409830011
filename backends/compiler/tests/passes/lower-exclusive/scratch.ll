; An access to scratch gets the alignment of its element.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %shared, i64 %i) {
  %array = call ptr @einkorn.marker.exclusive(ptr %shared, i64 0, i64 16)
  %at = getelementptr [2 x double], ptr %array, i64 %i
  store double 0.0, ptr %at, align 8
  ret void
}

; check: store double 0.000000e+00, ptr %at, align 16
