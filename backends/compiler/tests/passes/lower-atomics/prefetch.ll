; A prefetch goes to the second-level cache.

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  call void @llvm.prefetch.p0(ptr %status, i32 0, i32 3, i32 1)
  ret void
}

; check: prefetch.L2
; nextln: ret void
