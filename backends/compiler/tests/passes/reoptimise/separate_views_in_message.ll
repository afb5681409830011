; A store stays ahead of a panic whose message may read the element.
; with: separate-views lower-exclusive needs_optimising

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
start:
  %a.start.at = getelementptr i8, ptr %args, i64 8
  %a.start = load ptr, ptr %a.start.at
  %a.key = ptrtoint ptr %a.start to i64
  %a = call ptr @einkorn.marker.exclusive(ptr %a.start, i64 %a.key, i64 4)
  %b.start.at = getelementptr i8, ptr %args, i64 16
  %b.start = load ptr, ptr %b.start.at
  %b.key = ptrtoint ptr %b.start to i64
  %b = call ptr @einkorn.marker.exclusive(ptr %b.start, i64 %b.key, i64 4)
  store i32 1, ptr %a
  %ok = load i1, ptr %b
  br i1 %ok, label %done, label %fail
fail:
  call void (...) @opaque(ptr %a)
  unreachable
done:
  store i32 2, ptr %a
  ret void
}

; check: store i32 1
; check: @opaque(ptr
