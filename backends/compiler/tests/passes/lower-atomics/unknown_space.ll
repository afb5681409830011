; A sequentially consistent load through an unknown pointer is a fence and a generic load.

declare i64 @einkorn.instruction.1112464162816(ptr, i64, i64)

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %at) {
  %old = call i64 @einkorn.instruction.1112464162816(ptr %at, i64 1, i64 0)
  ret void
}

; check: fence.sc.sys;\0A\09ld.acquire.sys.b64
