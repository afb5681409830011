; An entry follows from the hash of its table, and not from the address.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
start:
  %flag = load i1, ptr %status
  %ends = call i1 @einkorn.marker.skips(i1 %flag)
  br i1 %ends, label %done, label %work
work:
  %len = load i64, ptr %args
  %view.at = getelementptr i8, ptr %args, i64 8
  %view = load ptr, ptr %view.at
  %hash.at = getelementptr i8, ptr %args, i64 16
  %hash = load i64, ptr %hash.at
  %marked = call ptr @einkorn.marker.table(ptr %view, i64 %hash)
  %table = call ptr @einkorn.marker.read_only(ptr %marked)
  %i = load i64, ptr %table
  %ok = icmp ult i64 %i, %len
  br i1 %ok, label %done, label %fail
fail:
  call void @fn_einkorn_primitives_fault_raise(i64 0)
  unreachable
done:
  ret void
}

declare ptr @einkorn.marker.table(ptr, i64)

; check: br i1 true, label %done, label %fail
; check: fact: needs_optimising
; nextln: fields: [proof args+0:8, proof args+16:8]
