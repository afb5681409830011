; Elements of 16 bytes keep the alignment of the start.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %start.at = getelementptr i8, ptr %args, i64 8
  %start = load ptr, ptr %start.at
  %view = call ptr @einkorn.marker.global(ptr %start)
  %i = load i64, ptr %captures
  %at = getelementptr [4 x float], ptr %view, i64 %i
  store float 0.0, ptr %at, align 4
  ret void
}

; check: call align 16 ptr @einkorn.marker.global
; check: fact: needs_optimising
; nextln: fields: [align16 args+8:8]
