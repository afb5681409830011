; The kernel stores half of a constant's address, as a reduction would.

@text = constant [2 x i8] c"ab"

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %start = load ptr, ptr %args
  %view = call ptr @einkorn.marker.global(ptr %start)
  %bits = ptrtoint ptr @text to i64
  %high = lshr i64 %bits, 32
  %word = trunc i64 %high to i32
  store i32 %word, ptr %view
  ret void
}

; check: violation: ReferenceInView
