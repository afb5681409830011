; Atomic accesses order those of other views.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %a.start.at = getelementptr i8, ptr %args, i64 8
  %a.start = load ptr, ptr %a.start.at
  %a.key = ptrtoint ptr %a.start to i64
  %a = call ptr @einkorn.marker.exclusive(ptr %a.start, i64 %a.key, i64 4)
  store atomic i32 0, ptr %a release, align 4
  ret void
}
