; Extraction replaces `%` only on `f32` and `f64`.

define void @einkorn_kernel(ptr %status, i32 %sequence, half %x) {
  %y = frem half %x, %x
  ret void
}

; check: violation: Unsupported("`%` on this type")
