; A view's pointer comes from the parameters too, but goes through its marker.

define i64 @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %pointer = load ptr, ptr %captures
  %view = call ptr @einkorn.marker.global(ptr %pointer)
  %value = load i64, ptr %view
  ret i64 %value
}
