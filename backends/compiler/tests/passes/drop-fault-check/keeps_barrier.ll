; An intrinsic without a result, such as a barrier, is there for its side effect.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args) {
start:
  %flag = load i32, ptr %status
  %has_faulted = icmp ne i32 %flag, 0
  %ends = call i1 @einkorn.marker.skips(i1 %has_faulted)
  br i1 %ends, label %done, label %work
work:
  %view = load ptr, ptr %args
  %x = load i64, ptr %view
  %y = add i64 %x, 1
  store i64 %y, ptr %view
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  br label %done
done:
  ret void
}
