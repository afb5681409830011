; All threads see the same address of global memory.

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  %local = alloca i64
  %address = ptrtoint ptr %status to i64
  ret void
}
