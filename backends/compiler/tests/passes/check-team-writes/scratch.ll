; A write to shared memory is allowed.

@einkorn_shared = external addrspace(3) global [0 x i8]

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %p) {
  %cell = getelementptr i32, ptr addrspacecast (ptr addrspace(3) @einkorn_shared to ptr), i32 %sequence
  call void @einkorn.marker.nested_write(ptr %cell)
  ret void
}

; check: @einkorn_kernel
; not: call void
; check: ret void
