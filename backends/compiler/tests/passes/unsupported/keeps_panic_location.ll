; The target defines each panic location.

@einkorn_place_0 = external global i64

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  %x = load i64, ptr @einkorn_place_0
  ret void
}
