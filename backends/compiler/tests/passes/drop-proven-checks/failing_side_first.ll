; The outcome is false if the first successor is the one that fails.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
start:
  %flag = load i1, ptr %status
  %ends = call i1 @einkorn.marker.skips(i1 %flag)
  br i1 %ends, label %done, label %work
work:
  %len = load i64, ptr %args
  %bad = icmp eq i64 %len, 0
  br i1 %bad, label %fail, label %done
fail:
  call void @fn_einkorn_primitives_fault_raise(i64 0)
  unreachable
done:
  ret void
}

; check: br i1 false, label %fail, label %done
; check: fact: needs_optimising
; nextln: fields: [proof args+0:8]
