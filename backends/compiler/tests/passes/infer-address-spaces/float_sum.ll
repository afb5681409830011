; The address of a float addition is hidden, so that LLVM does not sum a wave's terms first. That of an integer addition
; is not.
; with: cast-to-global

define amdgpu_kernel void @test_0(ptr %p) {
  %at = call ptr @einkorn.marker.global(ptr %p)
  atomicrmw add ptr %at, i32 1 monotonic
  atomicrmw fadd ptr %at, float 1.0 monotonic
  ret void
}

; not: asm
; check: atomicrmw add
; nextln: $(hidden=%\d+) = call ptr addrspace(1) asm sideeffect "", "=v,0"
; nextln: atomicrmw fadd ptr addrspace(1) $hidden
