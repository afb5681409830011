; With no test of the flag, nothing holds the loads of a view back.
; with: fast_copy

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %own = load ptr, ptr %args
  %at = getelementptr i8, ptr %own, i64 24
  %marked = call ptr @einkorn.marker.read_only(ptr %at)
  %flag = load i32, ptr %marked, align 4, !invariant.load !0
  ret void
}
