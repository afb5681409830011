; The other primitives that passes/legalize/primitives.ll leaves to the target, for NVIDIA's GPUs.

define i32 @einkorn.simt.warp_size() #1 {
  ret i32 32
}

define i32 @einkorn.simt.lane_index() #1 {
  %id = call i32 @llvm.nvvm.read.ptx.sreg.laneid()
  ret i32 %id
}

define i32 @einkorn.simt.features() #1 {
  ret i32 {FEATURES}
}

define void @einkorn.simt.contend() #1 {
  ret void
}

define void @einkorn.simt.pause(i32 %nanoseconds) #1 {
  call void @llvm.nvvm.nanosleep(i32 %nanoseconds)
  ret void
}

define void @einkorn.simt.sync_warp(i64 %mask) #2 {
  %narrow = trunc i64 %mask to i32
  call void @llvm.nvvm.bar.warp.sync(i32 %narrow)
  ret void
}

define i64 @einkorn.simt.active_mask(i64 %site) #2 {
  %mask = call i32 @llvm.nvvm.activemask()
  %wide = zext i32 %mask to i64
  ret i64 %wide
}

define i64 @einkorn.simt.ballot(i64 %mask, i32 %vote) #2 {
  %narrow = trunc i64 %mask to i32
  %aye = icmp ne i32 %vote, 0
  %ayes = call i32 @llvm.nvvm.vote.ballot.sync(i32 %narrow, i1 %aye)
  %wide = zext i32 %ayes to i64
  ret i64 %wide
}

define i64 @einkorn.simt.match_any(i64 %mask, i64 %key) #2 {
  %narrow = trunc i64 %mask to i32
  %peers = call i32 @llvm.nvvm.match.any.sync.i64(i32 %narrow, i64 %key)
  %wide = zext i32 %peers to i64
  ret i64 %wide
}

; One vote for each bit. In this form, the assembler gets all eight predicates with one instruction.
define i64 @einkorn.simt.match_any_byte(i32 %key) #2 {
  %peers = call i32 asm sideeffect "{ .reg .pred p; .reg .b32 t; mov.b32 $0, -1; {VOTES} }", "=&r,r"(i32 %key) convergent nounwind
  %wide = zext i32 %peers to i64
  ret i64 %wide
}

define i32 @einkorn.simt.shuffle(i64 %mask, i32 %value, i32 %from) #2 {
  %narrow = trunc i64 %mask to i32
  %theirs = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 %narrow, i32 %value, i32 %from, i32 31)
  ret i32 %theirs
}

define void @einkorn.memory.prefetch(ptr %at) #1 {
  %global = addrspacecast ptr %at to ptr addrspace(1)
  call void asm sideeffect "prefetch.global.L2 [$0];", "l"(ptr addrspace(1) %global) nounwind willreturn memory(inaccessiblemem: readwrite)
  ret void
}
