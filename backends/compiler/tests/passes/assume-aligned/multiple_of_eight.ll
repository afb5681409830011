; Elements of 24 bytes keep an alignment of 8.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %start = load ptr, ptr %args
  %view = call ptr @einkorn.marker.global(ptr %start)
  %i = load i64, ptr %captures
  %at = getelementptr [6 x float], ptr %view, i64 %i
  store float 0.0, ptr %at, align 4
  ret void
}

; check: call align 8 ptr @einkorn.marker.global
; check: fields: [align8 args+0:8]
