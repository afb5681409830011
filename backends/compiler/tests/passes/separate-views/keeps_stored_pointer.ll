; A store of the pointer is no access of its view.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %a.start.at = getelementptr i8, ptr %args, i64 8
  %a.start = load ptr, ptr %a.start.at
  %a.key = ptrtoint ptr %a.start to i64
  %a = call ptr @einkorn.marker.exclusive(ptr %a.start, i64 %a.key, i64 4)
  %local = alloca ptr
  store ptr %a, ptr %local
  ret void
}
