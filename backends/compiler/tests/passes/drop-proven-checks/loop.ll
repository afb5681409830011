; The trip count of a loop decides which indices are checked.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
start:
  %flag = load i1, ptr %status
  %ends = call i1 @einkorn.marker.skips(i1 %flag)
  br i1 %ends, label %done, label %work
work:
  %len = load i64, ptr %args
  %n.at = getelementptr i8, ptr %args, i64 16
  %n = load i64, ptr %n.at
  br label %loop
loop:
  %i = phi i64 [ 0, %work ], [ %next, %latch ]
  %ok = icmp ult i64 %i, %len
  br i1 %ok, label %latch, label %fail
latch:
  %next = add i64 %i, 1
  %again = icmp ult i64 %next, %n
  br i1 %again, label %loop, label %after
after:
  br label %done
fail:
  call void @fn_einkorn_primitives_fault_raise(i64 0)
  unreachable
done:
  ret void
}

; check: br i1 true, label %latch, label %fail
; check: fact: needs_optimising
; nextln: fields: [proof args+0:8, proof args+16:8]
