; The barrier moves into the kernel, ends its block, and finds all threads.

define internal void @helper(ptr %at) {
  %count = call i32 @llvm.nvvm.barrier.cta.red.popc.aligned.all(i32 0, i1 true)
  store i32 %count, ptr %at
  ret void
}

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args) {
  call void @helper(ptr %args)
  ret void
}

; not: @helper
; check: call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
; nextln: br label
; check: store i32 256, ptr %args
