; The count is the size of the block that the launch has chosen.
; with: any_block

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
start:
  %view = load ptr, ptr %args
  %size = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %count = call i32 @llvm.nvvm.barrier.cta.red.popc.aligned.all(i32 0, i1 true)
  %all = icmp eq i32 %count, %size
  br i1 %all, label %go, label %leave
leave:
  call void @llvm.nvvm.exit()
  unreachable
go:
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  store i32 1, ptr %view
  ret void
}

; check: call void @llvm.nvvm.barrier.cta.sync
; nextln: store i32 1
; nextln: ret void
