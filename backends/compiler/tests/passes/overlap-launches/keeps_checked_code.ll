; Only a fast copy overlaps.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %own = call ptr @einkorn.marker.status()
  %at = getelementptr i8, ptr %own, i64 24
  %marked = call ptr @einkorn.marker.read_only(ptr %at)
  %flag = load i32, ptr %marked, align 4, !invariant.load !0
  ret void
}
