; Each field gives a class of its own, also through an offset.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %a.start.at = getelementptr i8, ptr %args, i64 8
  %a.start = load ptr, ptr %a.start.at
  %a.key = ptrtoint ptr %a.start to i64
  %a = call ptr @einkorn.marker.exclusive(ptr %a.start, i64 %a.key, i64 4)
  %b.start.at = getelementptr i8, ptr %args, i64 16
  %b.start = load ptr, ptr %b.start.at
  %b.key = ptrtoint ptr %b.start to i64
  %b = call ptr @einkorn.marker.exclusive(ptr %b.start, i64 %b.key, i64 4)
  %at = getelementptr i32, ptr %a, i64 3
  %x = load i32, ptr %at
  store i32 %x, ptr %b
  ret void
}

; regex: N=\d+
; check: load i32, ptr %at, align 4, !tbaa !$(a=$N)
; nextln: store i32 %x, ptr %b, align 4, !tbaa !$(b=$N)
; check: !$a = !{
; nextln: !"0+8"
; check: !$b = !{
; nextln: !"0+16"
