; A key that is not a field names nothing.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %start = load ptr, ptr %args
  %a = call ptr @einkorn.marker.exclusive(ptr %start, i64 0, i64 4)
  store i32 0, ptr %a
  ret void
}
