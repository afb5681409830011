; The primitives of a block, in terms of NVIDIA's intrinsics.

@einkorn_shared = external addrspace(3) global [0 x i8], align {SHARED_ALIGN}

define ptr @einkorn.simt.shared_memory() #1 {
  ret ptr addrspacecast (ptr addrspace(3) @einkorn_shared to ptr)
}

define i32 @einkorn.simt.thread_index() #1 {
  %id = call range(i32 0, {MAX_THREADS}) i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  ret i32 %id
}

define i32 @einkorn.simt.block_size() #1 {
  %launched = call range(i32 64, 1025) i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %is_open = icmp eq i32 {BLOCK}, 0
  %count = select i1 %is_open, i32 %launched, i32 {BLOCK}
  ret i32 %count
}

define i32 @einkorn.simt.block_index() #1 {
  %id = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  ret i32 %id
}

define i32 @einkorn.simt.block_count() #1 {
  %count = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
  ret i32 %count
}

; These are the aligned barriers, which all live threads of a warp must reach by the same instruction. For the other
; forms, ptxas 13.0 emits a second path for a diverged warp, on which threads can leave one barrier with another's
; registers.
define void @einkorn.simt.barrier() #2 {
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  ret void
}

define i32 @einkorn.simt.barrier_count() #2 {
  %count = call i32 @llvm.nvvm.barrier.cta.red.popc.aligned.all(i32 0, i1 true)
  ret i32 %count
}

; Not `trap`, which would destroy the context.
define void @einkorn.simt.exit() noreturn #2 {
  call void @llvm.nvvm.exit()
  unreachable
}

define void @einkorn.simt.halt() noreturn #2 {
  call void @llvm.nvvm.exit()
  unreachable
}

define zeroext i1 @einkorn.simt.skips(i1 zeroext %is_skipped) #1 {
  %ends = call i1 @einkorn.marker.skips(i1 %is_skipped)
  ret i1 %ends
}
