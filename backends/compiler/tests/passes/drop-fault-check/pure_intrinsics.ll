; Intrinsics that only compute, or only inform the optimiser, are harmless.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args) {
start:
  %flag = load i32, ptr %status
  %has_faulted = icmp ne i32 %flag, 0
  %ends = call i1 @einkorn.marker.skips(i1 %has_faulted)
  br i1 %ends, label %done, label %work
work:
  %view = load ptr, ptr %args
  %x = load i64, ptr %view
  %y = call i64 @llvm.ctpop.i64(i64 %x)
  call void @llvm.assume(i1 true)
  store i64 %y, ptr %view
  br label %done
done:
  ret void
}

; not: call i1 @einkorn.marker.skips
; check: br i1 false, label %done
