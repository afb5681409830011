; The pairs of the two indices differ between launches.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
start:
  %flag = load i1, ptr %status
  %ends = call i1 @einkorn.marker.skips(i1 %flag)
  br i1 %ends, label %done, label %work
work:
  %len = load i64, ptr %args
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %turned = xor i32 %block, %sequence
  %any = call i32 @einkorn.marker.any_block(i32 %turned)
  %sum = add i32 %any, %block
  %i = zext i32 %sum to i64
  %ok = icmp ult i64 %i, %len
  br i1 %ok, label %done, label %fail
fail:
  call void @fn_einkorn_primitives_fault_raise(i64 0)
  unreachable
done:
  ret void
}
