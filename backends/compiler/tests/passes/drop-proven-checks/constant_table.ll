; A table of numbers is the same in each launch.

@table = constant [2 x i64] [i64 1, i64 9]

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
start:
  %flag = load i1, ptr %status
  %ends = call i1 @einkorn.marker.skips(i1 %flag)
  br i1 %ends, label %done, label %work
work:
  %len = load i64, ptr %args
  %n.at = getelementptr i8, ptr %args, i64 16
  %n = load i64, ptr %n.at
  %at = getelementptr i64, ptr @table, i64 %n
  %i = load i64, ptr %at
  %ok = icmp ult i64 %i, %len
  br i1 %ok, label %done, label %fail
fail:
  call void @fn_einkorn_primitives_fault_raise(i64 0)
  unreachable
done:
  ret void
}

; check: br i1 true, label %done, label %fail
; check: fact: needs_optimising
; nextln: fields: [proof args+0:8, proof args+16:8]
