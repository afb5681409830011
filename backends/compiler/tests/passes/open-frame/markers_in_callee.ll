; The kernel stores its parameters in shared memory, where the other function loads them.

define void @helper() {
  %a = call ptr @einkorn.marker.status()
  %b = call i32 @einkorn.marker.sequence()
  call void (...) @opaque(ptr %a, i32 %b)
  ret void
}

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  call void @helper()
  ret void
}

; check: @helper
; check: load ptr, ptr addrspace(3) @einkorn_status
; check: @einkorn_kernel
; check: store ptr %status, ptr addrspace(3) @einkorn_status
; check: @llvm.nvvm.barrier
; check: call void @helper()
