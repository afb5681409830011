; The kernel stores a constant's address in a view.

@text = constant [2 x i8] c"ab"

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %start = load ptr, ptr %args
  %view = call ptr @einkorn.marker.global(ptr %start)
  store ptr @text, ptr %view
  ret void
}

; check: violation: ReferenceInView
