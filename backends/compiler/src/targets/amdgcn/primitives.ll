
; The primitives that passes/legalize/primitives.ll leaves to the target, for AMD's GPUs. See lockstep.rs for the
; markers.

attributes #3 = { nounwind convergent memory(inaccessiblemem: readwrite) }

declare i64 @einkorn.marker.active() #3
declare zeroext i1 @einkorn.marker.is_short() nounwind
declare void @einkorn.marker.halt() nounwind convergent
declare void @einkorn.marker.exit() nounwind convergent noreturn

; The entry reserves the bytes before this address. A variable would add a hidden argument that ROCm 6.0 may not know.
define ptr @einkorn.simt.shared_memory() #1 {
  ret ptr addrspacecast (ptr addrspace(3) inttoptr (i32 {SHARED_ALIGN} to ptr addrspace(3)) to ptr)
}

define i32 @einkorn.simt.thread_index() #1 {
  %id = call range(i32 0, {MAX_THREADS}) i32 @llvm.amdgcn.workitem.id.x()
  ret i32 %id
}

; The hidden argument `hidden_group_size_x`.
define i32 @einkorn.simt.block_size() #1 {
  %is_open = icmp eq i32 {BLOCK}, 0
  br i1 %is_open, label %open, label %fixed
fixed:
  ret i32 {BLOCK}
open:
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %at = getelementptr inbounds i8, ptr addrspace(4) %hidden, i64 12
  %size = load i16, ptr addrspace(4) %at, align 4, !range !{i16 64, i16 1025}, !invariant.load !{}
  %count = zext i16 %size to i32
  ret i32 %count
}

define i32 @einkorn.simt.warp_size() #1 {
  ret i32 {WAVE}
}

define i32 @einkorn.simt.lane_index() #1 {
  %thread = call i32 @einkorn.simt.thread_index()
  %id = urem i32 %thread, {WAVE}
  ret i32 %id
}

define i32 @einkorn.simt.features() #1 {
  ret i32 {FEATURES}
}

define i32 @einkorn.simt.block_index() #1 {
  %id = call i32 @llvm.amdgcn.workgroup.id.x()
  ret i32 %id
}

; The hidden argument `hidden_block_count_x`.
define i32 @einkorn.simt.block_count() #1 {
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %count = load i32, ptr addrspace(4) %hidden, align 8, !invariant.load !{}
  ret i32 %count
}

; A thread cannot wait for another of its own wave. So the threads exit, unless all lanes of the mask are active.
define void @einkorn.wave.require(i64 %mask) #2 {
  %here = call i64 @einkorn.marker.active()
  %present = and i64 %here, %mask
  %is_whole = icmp eq i64 %present, %mask
  br i1 %is_whole, label %whole, label %short
short:
  call void @einkorn.marker.exit()
  unreachable
whole:
  ret void
}

define i64 @einkorn.wave.ballot(i1 %aye) #2 {
  %ayes = call i{WAVE} @llvm.amdgcn.ballot.i{WAVE}(i1 %aye)
  %wide = {WIDEN} i{WAVE} %ayes to i64
  ret i64 %wide
}

; The hardware does not wait for a wave that has ended.
define void @einkorn.simt.barrier() #2 {
  call void @einkorn.wave.require(i64 {EVERYONE})
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  ret void
}

define i32 @einkorn.simt.barrier_count() #2 {
  call void @einkorn.simt.barrier()
  %is_short = call zeroext i1 @einkorn.marker.is_short()
  %all = call i32 @einkorn.simt.block_size()
  %count = select i1 %is_short, i32 0, i32 %all
  ret i32 %count
}

define void @einkorn.simt.contend() #1 {
  ret void
}

define void @einkorn.simt.pause(i32 %nanoseconds) #1 {
  ret void
}

define void @einkorn.simt.sync_warp(i64 %mask) #2 {
  call void @einkorn.wave.require(i64 %mask)
  fence syncscope("wavefront") release
  call void @llvm.amdgcn.wave.barrier()
  fence syncscope("wavefront") acquire
  ret void
}

define i64 @einkorn.simt.active_mask(i64 %site) #2 {
  %here = call i64 @einkorn.marker.active()
  ret i64 %here
}

define i64 @einkorn.simt.ballot(i64 %mask, i32 %vote) #2 {
  call void @einkorn.wave.require(i64 %mask)
  %aye = icmp ne i32 %vote, 0
  %all = call i64 @einkorn.wave.ballot(i1 %aye)
  %ayes = and i64 %all, %mask
  ret i64 %ayes
}

; One iteration for each distinct key, which all active threads run together.
define i64 @einkorn.simt.match_any(i64 %mask, i64 %key) #2 {
start:
  call void @einkorn.wave.require(i64 %mask)
  %here = call i64 @einkorn.wave.ballot(i1 true)
  br label %round
round:
  %left = phi i64 [ %here, %start ], [ %rest, %round ]
  %so_far = phi i64 [ 0, %start ], [ %peers, %round ]
  %lowest = call i64 @llvm.cttz.i64(i64 %left, i1 true)
  %leader = trunc i64 %lowest to i32
  %theirs = call i64 @llvm.amdgcn.readlane.i64(i64 %key, i32 %leader)
  %is_same = icmp eq i64 %theirs, %key
  %same = call i64 @einkorn.wave.ballot(i1 %is_same)
  %peers = select i1 %is_same, i64 %same, i64 %so_far
  %others = xor i64 %same, -1
  %rest = and i64 %left, %others
  %is_done = icmp eq i64 %rest, 0
  br i1 %is_done, label %done, label %round
done:
  %among = and i64 %peers, %mask
  ret i64 %among
}

; One vote for each bit.
define i64 @einkorn.simt.match_any_byte(i32 %key) #2 {
start:
  call void @einkorn.wave.require(i64 {EVERYONE})
  br label %round
round:
  %bit = phi i32 [ 0, %start ], [ %next, %round ]
  %so_far = phi i64 [ {EVERYONE}, %start ], [ %peers, %round ]
  %shifted = lshr i32 %key, %bit
  %is_set = trunc i32 %shifted to i1
  %set = call i64 @einkorn.wave.ballot(i1 %is_set)
  %clear = xor i64 %set, -1
  %alike = select i1 %is_set, i64 %set, i64 %clear
  %peers = and i64 %so_far, %alike
  %next = add i32 %bit, 1
  %is_done = icmp eq i32 %next, 8
  br i1 %is_done, label %done, label %round
done:
  ret i64 %peers
}

; The instruction takes the lane's number as the address of a word.
define i32 @einkorn.simt.shuffle(i64 %mask, i32 %value, i32 %from) #2 {
  call void @einkorn.wave.require(i64 %mask)
  %address = shl i32 %from, 2
  %theirs = call i32 @llvm.amdgcn.ds.bpermute(i32 %address, i32 %value)
  ret i32 %theirs
}

define void @einkorn.memory.prefetch(ptr %at) #1 {
  ret void
}

define void @einkorn.simt.exit() noreturn #2 {
  call void @einkorn.marker.exit()
  unreachable
}

define void @einkorn.simt.halt() noreturn #2 {
  call void @einkorn.marker.halt()
  unreachable
}

; A plain return would not tell the block's other waves.
define zeroext i1 @einkorn.simt.skips(i1 zeroext %is_skipped) #1 {
  %ends = call i1 @einkorn.marker.skips(i1 %is_skipped)
  br i1 %ends, label %end, label %stay
end:
  call void @einkorn.marker.exit()
  unreachable
stay:
  ret i1 false
}
