; A local variable may hold data.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
start:
  %flag = load i1, ptr %status
  %ends = call i1 @einkorn.marker.skips(i1 %flag)
  br i1 %ends, label %done, label %work
work:
  %len = load i64, ptr %args
  %view.at = getelementptr i8, ptr %args, i64 8
  %view = load ptr, ptr %view.at
  %data = load i64, ptr %view
  %local = alloca i64
  store i64 %data, ptr %local
  %i = load i64, ptr %local
  %ok = icmp ult i64 %i, %len
  br i1 %ok, label %done, label %fail
fail:
  call void @fn_einkorn_primitives_fault_raise(i64 0)
  unreachable
done:
  ret void
}
