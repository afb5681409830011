; The kernel calls the allocator.

declare void @_ZN7__rustc12__rust_alloc17h0123456789abcdefE()

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  call void @_ZN7__rustc12__rust_alloc17h0123456789abcdefE()
  ret void
}

; check: violation: Allocation
