; The target defines each atomic instruction.

declare void @einkorn.instruction.0()

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  call void @einkorn.instruction.0()
  ret void
}
