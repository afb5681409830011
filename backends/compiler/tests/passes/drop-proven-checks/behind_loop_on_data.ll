; Every thread comes to the check once, however long the loop before it runs.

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
  br label %loop
loop:
  %i = phi i64 [ 0, %work ], [ %next, %latch ]
  br label %latch
latch:
  %next = add i64 %i, 1
  %again = icmp ult i64 %next, %data
  br i1 %again, label %loop, label %after
after:
  %ok = icmp ult i64 %n, %len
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
