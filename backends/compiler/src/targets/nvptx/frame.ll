; The kernel's parameters and stack limit, kept in shared memory for the functions that the kernel calls.

@einkorn_status = internal addrspace(3) global ptr undef
@einkorn_sequence = internal addrspace(3) global i32 undef
; The lowest stack pointer that a function may have. Local addresses are the same in every thread.
@einkorn_floor = internal addrspace(3) global i64 undef

attributes #0 = { nounwind alwaysinline convergent }

declare void @einkorn.overflow() noreturn

define void @einkorn.frame.open(ptr %status, i32 %sequence, i32 %limit) #0 {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %is_first = icmp eq i32 %thread, 0
  br i1 %is_first, label %write, label %wait
write:
  store ptr %status, ptr addrspace(3) @einkorn_status
  store i32 %sequence, ptr addrspace(3) @einkorn_sequence
  %top = call i64 asm sideeffect "stacksave.u64 $0;", "=l"() nounwind
  %room = zext i32 %limit to i64
  %floor = sub i64 %top, %room
  store i64 %floor, ptr addrspace(3) @einkorn_floor
  br label %wait
wait:
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  ret void
}

define void @einkorn.frame.check() #0 {
  %top = call i64 asm sideeffect "stacksave.u64 $0;", "=l"() nounwind
  %floor = load i64, ptr addrspace(3) @einkorn_floor
  %is_full = icmp slt i64 %top, %floor
  br i1 %is_full, label %overflow, label %done
overflow:
  call void @einkorn.overflow()
  unreachable
done:
  ret void
}

define ptr @einkorn.marker.status() #0 {
  %status = load ptr, ptr addrspace(3) @einkorn_status
  ret ptr %status
}

define i32 @einkorn.marker.sequence() #0 {
  %sequence = load i32, ptr addrspace(3) @einkorn_sequence
  ret i32 %sequence
}
