; A store to a view gets the address space of global memory.
; with: cast-to-global

define amdgpu_kernel void @test_0(ptr %p) {
  %at = call ptr @einkorn.marker.global(ptr %p)
  store i32 1, ptr %at
  ret void
}

; check: store i32 1, ptr addrspace(1)
