; LLVM compiles an ordinary fence correctly.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %at) {
  fence seq_cst
  ret void
}
