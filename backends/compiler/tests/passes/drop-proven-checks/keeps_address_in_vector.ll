; The address of a constant varies inside a vector too.

@text = constant i8 0

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
start:
  %flag = load i1, ptr %status
  %ends = call i1 @einkorn.marker.skips(i1 %flag)
  br i1 %ends, label %done, label %work
work:
  %len = load i64, ptr %args
  %n.at = getelementptr i8, ptr %args, i64 16
  %n = load i64, ptr %n.at
  %steps = insertelement <2 x i64> zeroinitializer, i64 %n, i32 0
  %at = getelementptr i8, ptr @text, <2 x i64> %steps
  %both = ptrtoint <2 x ptr> %at to <2 x i64>
  %i = extractelement <2 x i64> %both, i32 0
  %ok = icmp ult i64 %i, %len
  br i1 %ok, label %done, label %fail
fail:
  call void @fn_einkorn_primitives_fault_raise(i64 0)
  unreachable
done:
  ret void
}
