; The statics form no cycle.

@first = constant ptr @second
@second = constant ptr null

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  %x = load ptr, ptr @first
  ret void
}
