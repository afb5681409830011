; The wait comes first, and the load of the fault flag stays behind it.
; with: fast_copy

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %own = call ptr @einkorn.marker.status()
  %at = getelementptr i8, ptr %own, i64 24
  %marked = call ptr @einkorn.marker.read_only(ptr %at)
  %flag = load i32, ptr %marked, align 4, !invariant.load !0
  ret void
}

; check: define void @einkorn_kernel
; nextln: // wait for the previous kernel
; check: %flag = load atomic i32
; not: invariant.load
