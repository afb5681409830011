; Both barriers stay if there is a store between them.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
start:
  %view = load ptr, ptr %args
  %count = call i32 @llvm.nvvm.barrier.cta.red.popc.aligned.all(i32 0, i1 true)
  %all = icmp eq i32 %count, 256
  br i1 %all, label %go, label %leave
leave:
  call void @llvm.nvvm.exit()
  unreachable
go:
  store i32 0, ptr %view
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  store i32 1, ptr %view
  ret void
}

; check: call void @llvm.nvvm.barrier.cta.sync
; nextln: store i32 0
; nextln: call void @llvm.nvvm.barrier.cta.sync
