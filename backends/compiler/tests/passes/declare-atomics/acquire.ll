; An acquiring addition orders all memory.

declare i128 @einkorn.memory.atomic(i64, ptr, i128, i128)

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %at) {
  %old = call i128 @einkorn.memory.atomic(i64 1108118601732, ptr %at, i128 1, i128 0)
  ret void
}

; not: argmem
; check: call i32 @einkorn.instruction.1108118601732
; not: argmem
