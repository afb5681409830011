; Each field is loaded once, and its number is its position in the list.
; with: fast_copy

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %a.at = getelementptr i8, ptr %args, i64 8
  %a = load i64, ptr %a.at
  %b.at = getelementptr i8, ptr %captures, i64 4
  %b = load i32, ptr %b.at
  %again = load i64, ptr %a.at
  call void (...) @opaque(i64 %a, i32 %b, i64 %again)
  ret void
}

; check: ld.param.b64 $$0, [einkorn_kernel_param_2+8]; // constant 0
; nextln: ld.param.b32 $$0, [einkorn_kernel_param_3+4]; // constant 1
; not: ld.param
; check: fields: [constant args+8:8, constant captures+4:4]
