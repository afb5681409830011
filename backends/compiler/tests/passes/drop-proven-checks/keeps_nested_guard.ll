; A guard on a field does not help inside a guard on data.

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
  %n.at = getelementptr i8, ptr %args, i64 16
  %n = load i64, ptr %n.at
  %runs = icmp ne i64 %data, 0
  br i1 %runs, label %inner, label %done
inner:
  %also = icmp ne i64 %n, 0
  br i1 %also, label %inside, label %done
inside:
  %ok = icmp ult i64 7, %len
  br i1 %ok, label %done, label %fail
fail:
  call void @fn_einkorn_primitives_fault_raise(i64 0)
  unreachable
done:
  ret void
}
