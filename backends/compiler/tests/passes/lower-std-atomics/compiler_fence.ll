; A `compiler_fence` becomes empty assembly.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %at) {
  fence syncscope("singlethread") seq_cst
  ret void
}

; check: call void asm sideeffect "", "~{memory}"()
; nextln: ret void
