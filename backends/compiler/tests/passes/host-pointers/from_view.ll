; The kernel follows a reference that is the element of a view.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %start = load ptr, ptr %args
  %view = call ptr @einkorn.marker.global(ptr %start)
  %pointer = load ptr, ptr %view
  %byte = load i8, ptr %pointer
  ret void
}

; check: violation: ReferenceInView
