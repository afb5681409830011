; A relaxed addition of four bytes gets a declaration on `i32`, which touches no other memory of the program.

declare i128 @einkorn.memory.atomic(i64, ptr, i128, i128)

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %at) {
  %old = call i128 @einkorn.memory.atomic(i64 1108101824516, ptr %at, i128 1, i128 0)
  ret void
}

; check: call i128 @einkorn.wrapped.1108101824516
; check: call i32 @einkorn.instruction.1108101824516
; check: memory(argmem: readwrite, inaccessiblemem: readwrite)
