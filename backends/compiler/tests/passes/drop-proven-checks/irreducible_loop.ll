; The field that chooses the entry of the loop is listed.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
start:
  %flag = load i1, ptr %status
  %ends = call i1 @einkorn.marker.skips(i1 %flag)
  br i1 %ends, label %done, label %work
work:
  %len = load i64, ptr %args
  %n.at = getelementptr i8, ptr %args, i64 16
  %n = load i64, ptr %n.at
  %which = icmp eq i64 %n, 0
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

; check: br i1 true, label %done, label %fail
; check: fact: needs_optimising
; nextln: fields: [proof args+0:8, proof args+16:8]
