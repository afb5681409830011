; `u[i - 1, j]`, `u[i + 1, j]` and `u[i, j + 1]` become offsets from the address of `u[i, j]`.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %u, ptr %v, i64 %i, i64 %j, i64 %stride, i64 %other) {
  %up = add i64 %i, -1
  %up_offset = mul i64 %up, %stride
  %up_row = getelementptr double, ptr %u, i64 %up_offset
  %north = getelementptr double, ptr %up_row, i64 %j
  %a = load double, ptr %north

  %down = add i64 %i, 1
  %down_offset = mul i64 %down, %stride
  %down_row = getelementptr double, ptr %u, i64 %down_offset
  %south = getelementptr double, ptr %down_row, i64 %j
  %b = load double, ptr %south

  %offset = mul i64 %i, %stride
  %row = getelementptr double, ptr %u, i64 %offset
  %right = add i64 %j, 1
  %east = getelementptr double, ptr %row, i64 %right
  %sum = fadd double %a, %b
  store double %sum, ptr %east
  ret void
}

; regex: V=%\d+
; check: $(row=$V) = mul i64 %i, %stride
; nextln: $(index=$V) = add i64 $row, %j
; nextln: $(bytes=$V) = mul i64 $index, 8
; nextln: $(centre=$V) = getelementptr i8, ptr %u, i64 $bytes
; nextln: $(up=$V) = mul i64 %stride, -8
; nextln: $(north=$V) = getelementptr i8, ptr $centre, i64 $up
; nextln: %a = load double, ptr $north
; nextln: $(down=$V) = mul i64 %stride, 8
; nextln: $(south=$V) = getelementptr i8, ptr $centre, i64 $down
; nextln: %b = load double, ptr $south
; check: $(east=$V) = getelementptr i8, ptr $centre, i64 8
; nextln: store double %sum, ptr $east
