; Data choose the entry of the loop.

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
  %which = icmp eq i64 %data, 0
  br i1 %which, label %left, label %right
left:
  %a = phi i64 [ 0, %work ], [ %next, %right ]
  br label %right
right:
  %i = phi i64 [ 5, %work ], [ %a, %left ]
  %next = add i64 %i, 2
  %again = icmp ult i64 %next, 10
  br i1 %again, label %left, label %after
after:
  %ok = icmp ult i64 %i, %len
  br i1 %ok, label %done, label %fail
fail:
  call void @fn_einkorn_primitives_fault_raise(i64 0)
  unreachable
done:
  ret void
}
