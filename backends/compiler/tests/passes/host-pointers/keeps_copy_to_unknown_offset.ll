; Captured bytes that go to a computed offset are taken for numbers.

define i64 @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %local = alloca [16 x i8]
  %element = getelementptr i64, ptr %local, i32 %sequence
  call void @llvm.memcpy.p0.p0.i64(ptr %element, ptr %captures, i64 8, i1 false)
  %field = getelementptr i8, ptr %local, i64 0
  %pointer = load ptr, ptr %field
  %value = load i64, ptr %pointer
  ret i64 %value
}
