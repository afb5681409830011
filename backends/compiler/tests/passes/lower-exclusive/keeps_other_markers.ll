; Later passes need the marker of global memory.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %a = call ptr @einkorn.marker.global(ptr %args)
  store i32 0, ptr %a
  ret void
}
