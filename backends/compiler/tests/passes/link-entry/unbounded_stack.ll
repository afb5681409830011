; A kernel that may recurse is not marked `norecurse`.
; with: measure lockstep

define void @einkorn.overflow() {
  ret void
}

define void @einkorn.divergence() {
  ret void
}

declare i32 @einkorn.instruction.1103806857220(ptr, i32, i32)

define i1 @einkorn_kernel(ptr %status, i32 %sequence, ptr %args) {
  call void @llvm.prefetch.p0(ptr %args, i32 0, i32 3, i32 1)
  %old = call i32 @einkorn.instruction.1103806857220(ptr %args, i32 1, i32 0)
  call void %args()
  ret i1 false
}

; not: norecurse
; check: @test_0
; not: norecurse
