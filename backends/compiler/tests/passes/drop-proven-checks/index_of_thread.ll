; Only the fields that the check depends on are listed, and the test for an earlier fault stays.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
start:
  %flag = load i1, ptr %status
  %ends = call i1 @einkorn.marker.skips(i1 %flag)
  br i1 %ends, label %done, label %work
work:
  %len = load i64, ptr %args
  %view.at = getelementptr i8, ptr %args, i64 8
  %view = load ptr, ptr %view.at
  %n.at = getelementptr i8, ptr %args, i64 16
  %n = load i64, ptr %n.at
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %shift.at = getelementptr i8, ptr %captures, i64 4
  %shift = load i32, ptr %shift.at
  store i64 %n, ptr %view
  %sum = add i32 %thread, %block
  %most = call i32 @llvm.umax.i32(i32 %sum, i32 %shift)
  %i = zext i32 %most to i64
  %ok = icmp ult i64 %i, %len
  br i1 %ok, label %done, label %fail
fail:
  call void @fn_einkorn_primitives_fault_raise(i64 0)
  unreachable
done:
  ret void
}

; check: br i1 %ends, label %done, label %work
; check: br i1 true, label %done, label %fail
; check: fact: needs_optimising
; nextln: fields: [proof args+0:8, proof captures+4:4]
