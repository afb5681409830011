; The variables of all functions count together.
; with: measure

define void @helper() {
  %local = alloca i8
  ret void
}

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  %local = alloca [512000 x i8]
  call void @helper()
  ret void
}

; check: violation: LargeFrame { bytes: 512001
