; The update gets a plain path for local memory, and fences around a relaxed instruction for the rest.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %at) {
  %old = atomicrmw add ptr %at, i32 1 acq_rel
  ret void
}

; check: call i32 @einkorn.atomic.0(ptr %at, i32 1)
; check: @llvm.nvvm.isspacep.local
; check: %new = add i32 %local, %value
; check: fence acq_rel
; nextln: atomicrmw add ptr %at, i32 %value monotonic
; nextln: fence acq_rel
