; The kernel moves an element with a reference in it, and stores the contents of a constant.

@text = constant [2 x i8] c"ab"

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %start = load ptr, ptr %args
  %view = call ptr @einkorn.marker.global(ptr %start)
  %pointer = load ptr, ptr %view
  store ptr %pointer, ptr %view
  %byte = load i8, ptr @text
  store i8 %byte, ptr %view
  ret void
}
