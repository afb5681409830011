; The indices have no products, so nothing would be saved.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %u, ptr %v, i64 %i, i64 %j, i64 %stride, i64 %other) {
  %up = add i64 %i, -1
  %up_offset = add i64 %i, -1
  %up_row = getelementptr double, ptr %u, i64 %up_offset
  %north = getelementptr double, ptr %up_row, i64 %j
  %a = load double, ptr %north

  %down = add i64 %i, 1
  %down_offset = add i64 %i, 1
  %down_row = getelementptr double, ptr %u, i64 %down_offset
  %south = getelementptr double, ptr %down_row, i64 %j
  %b = load double, ptr %south

  %offset = add i64 %i, 0
  %row = getelementptr double, ptr %u, i64 %offset
  %right = add i64 %j, 1
  %east = getelementptr double, ptr %row, i64 %right
  %sum = fadd double %a, %b
  store double %sum, ptr %east
  ret void
}
