; The pointer comes from bytes of the local variable that the copy did not write.

define i64 @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %local = alloca [16 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %local, ptr %captures, i64 8, i1 false)
  %field = getelementptr i8, ptr %local, i64 8
  %pointer = load ptr, ptr %field
  %value = load i64, ptr %pointer
  ret i64 %value
}
