; A field has the bytes that are loaded. The runtime must not read a fourth, which may lie behind the captures.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
start:
  %flag = load i1, ptr %status
  %ends = call i1 @einkorn.marker.skips(i1 %flag)
  br i1 %ends, label %done, label %work
work:
  %len = load i64, ptr %args
  %three = load i24, ptr %captures, align 1
  %i = zext i24 %three to i64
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
; nextln: fields: [proof args+0:8, proof captures+0:3]
