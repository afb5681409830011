; The index of a block in any order is the argument of its marker.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %any = call i32 @einkorn.marker.any_block(i32 %sequence)
  store i32 %any, ptr %status
  ret void
}

; not: call i32 @einkorn.marker.any_block
; check: store i32 %sequence
