; A signed minimum in scratch, among the threads of a team, names shared memory and the scope of a block.

@einkorn_shared = external addrspace(3) global [0 x i8]

declare i32 @einkorn.instruction.1103806857477(ptr, i32, i32)

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %p) {
  %at = getelementptr i32, ptr addrspacecast (ptr addrspace(3) @einkorn_shared to ptr), i32 %sequence
  %old = call i32 @einkorn.instruction.1103806857477(ptr %at, i32 1, i32 0)
  ret void
}

; check: atom.relaxed.cta.shared.min.s32
