; `red` cannot acquire, so this addition is an `atom`.

declare i32 @einkorn.instruction.8606973956(ptr, i32, i32)

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %p) {
  %at = call ptr @einkorn.marker.global(ptr %p)
  %old = call i32 @einkorn.instruction.8606973956(ptr %at, i32 1, i32 0)
  ret void
}

; check: atom.acquire.gpu.global.add.u32
