; The pointer of a view keeps its alignment.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %start = load ptr, ptr %args
  %global = call ptr @einkorn.marker.global(ptr %start)
  %view = call ptr @einkorn.marker.exclusive(ptr %global, i64 0, i64 8)
  store double 0.0, ptr %view
  ret void
}

; check: %global = call align 8 ptr @einkorn.marker.global
; nextln: ptr %global
