; One access is in another block.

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

  br label %next
next:
  %offset = mul i64 %i, %stride
  %row = getelementptr double, ptr %u, i64 %offset
  %right = add i64 %j, 1
  %east = getelementptr double, ptr %row, i64 %right
  %sum = fadd double %a, %b
  store double %sum, ptr %east
  ret void
}
