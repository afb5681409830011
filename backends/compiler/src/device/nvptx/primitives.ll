; The bodies of einkorn_primitives::lane and ::memory on an NVIDIA GPU. Their contracts are documented there.

@einkorn_shared = external addrspace(3) global [0 x i8], align {SHARED_ALIGN}

attributes #0 = { nounwind willreturn nosync nofree speculatable memory(none) }
attributes #1 = { nounwind alwaysinline }
attributes #2 = { nounwind alwaysinline convergent }

declare ptr @einkorn.marker.global(ptr) #0
declare ptr @einkorn.marker.read_only(ptr) #0
declare ptr @einkorn.marker.status() #0
declare i32 @einkorn.marker.sequence() #0

define i32 @einkorn.lane.thread() #1 {
  %id = call range(i32 0, {BLOCK}) i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  ret i32 %id
}

define i32 @einkorn.lane.block() #1 {
  %id = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  ret i32 %id
}

define i32 @einkorn.lane.blocks() #1 {
  %count = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
  ret i32 %count
}

define ptr @einkorn.lane.shared() #1 {
  ret ptr addrspacecast (ptr addrspace(3) @einkorn_shared to ptr)
}

define ptr @einkorn.lane.status() #1 {
  %status = call ptr @einkorn.marker.status()
  ret ptr %status
}

define i32 @einkorn.lane.sequence() #1 {
  %sequence = call i32 @einkorn.marker.sequence()
  ret i32 %sequence
}

; Without `.aligned`, the lanes of a warp may arrive by different copies of the instruction. That does not
; hold for `barrier.red`, whose result then counts only some of them.
define void @einkorn.lane.barrier() #2 {
  call void @llvm.nvvm.barrier.cta.sync.all(i32 0)
  ret void
}

define i64 @einkorn.lane.active() #2 {
  %mask = call i32 @llvm.nvvm.activemask()
  %wide = zext i32 %mask to i64
  ret i64 %wide
}

define i64 @einkorn.lane.ballot(i64 %mask, i32 %vote) #2 {
  %narrow = trunc i64 %mask to i32
  %aye = icmp ne i32 %vote, 0
  %ayes = call i32 @llvm.nvvm.vote.ballot.sync(i32 %narrow, i1 %aye)
  %wide = zext i32 %ayes to i64
  ret i64 %wide
}

; Not `trap`, which would destroy the context.
define void @einkorn.lane.exit() noreturn #2 {
  call void @llvm.nvvm.exit()
  unreachable
}

define i32 @einkorn.lane.opaque(i32 %value) #1 {
  ret i32 %value
}

define ptr @einkorn.memory.global(ptr %pointer) #1 {
  %marked = call ptr @einkorn.marker.global(ptr %pointer)
  ret ptr %marked
}

define ptr @einkorn.memory.read_only(ptr %pointer) #1 {
  %marked = call ptr @einkorn.marker.read_only(ptr %pointer)
  ret ptr %marked
}

define i32 @einkorn.memory.load_u32(ptr %at) #1 {
  %value = load atomic i32, ptr %at syncscope("device") monotonic, align 4
  ret i32 %value
}

define i64 @einkorn.memory.load_u64(ptr %at) #1 {
  %value = load atomic i64, ptr %at syncscope("device") monotonic, align 8
  ret i64 %value
}

define i32 @einkorn.memory.add_u32(ptr %at, i32 %value) #1 {
  %old = atomicrmw add ptr %at, i32 %value syncscope("device") monotonic
  ret i32 %old
}

define i64 @einkorn.memory.add_u64(ptr %at, i64 %value) #1 {
  %old = atomicrmw add ptr %at, i64 %value syncscope("device") monotonic
  ret i64 %old
}

define float @einkorn.memory.add_f32(ptr %at, float %value) #1 {
  %old = atomicrmw fadd ptr %at, float %value syncscope("device") monotonic
  ret float %old
}

define double @einkorn.memory.add_f64(ptr %at, double %value) #1 {
  %old = atomicrmw fadd ptr %at, double %value syncscope("device") monotonic
  ret double %old
}

define i32 @einkorn.memory.compare_exchange_u32(ptr %at, i32 %expected, i32 %new) #1 {
  %pair = cmpxchg ptr %at, i32 %expected, i32 %new syncscope("device") monotonic monotonic
  %old = extractvalue { i32, i1 } %pair, 0
  ret i32 %old
}

define i64 @einkorn.memory.compare_exchange_u64(ptr %at, i64 %expected, i64 %new) #1 {
  %pair = cmpxchg ptr %at, i64 %expected, i64 %new syncscope("device") monotonic monotonic
  %old = extractvalue { i64, i1 } %pair, 0
  ret i64 %old
}

; LLVM's `atomicrmw` would lose the ordering.
define i32 @einkorn.memory.try_lock(ptr %lock) #1 {
  %old = call i32 asm sideeffect "atom.acquire.gpu.exch.b32 $0, [$1], 1;", "=r,l,~{memory}"(ptr %lock) nounwind
  ret i32 %old
}

define void @einkorn.memory.unlock(ptr %lock) #1 {
  store atomic i32 0, ptr %lock syncscope("device") release, align 4
  ret void
}

define void @einkorn.memory.fence() #1 {
  fence syncscope("device") acq_rel
  ret void
}

; What the libm crate would choose at run time.
define double @einkorn.fma.f64(double %a, double %b, double %c) #1 {
  %result = call double @llvm.fma.f64(double %a, double %b, double %c)
  ret double %result
}

define float @einkorn.fma.f32(float %a, float %b, float %c) #1 {
  %result = call float @llvm.fma.f32(float %a, float %b, float %c)
  ret float %result
}
