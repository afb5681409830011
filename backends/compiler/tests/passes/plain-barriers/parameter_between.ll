; No other thread can tell when a parameter is loaded, or a minimum taken.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args) {
  %count = call i32 @llvm.nvvm.barrier.cta.red.popc.aligned.all(i32 0, i1 true)
  %view = load ptr, ptr %args
  %least = call i32 @llvm.umin.i32(i32 %sequence, i32 7)
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  store i32 %least, ptr %view
  ret void
}

; check: call void @llvm.nvvm.barrier.cta.sync
; not: call void @llvm.nvvm.barrier
; check: ret void
