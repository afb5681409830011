; Indices of 32 bits wrap before they are widened, so their distance is not a constant.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %u, ptr %v, i32 %i, i32 %j, i32 %stride, i32 %other) {
  %up = add i32 %i, -1
  %up_offset = mul i32 %up, %stride
  %up_row = getelementptr double, ptr %u, i32 %up_offset
  %north = getelementptr double, ptr %up_row, i32 %j
  %a = load double, ptr %north

  %down = add i32 %i, 1
  %down_offset = mul i32 %down, %stride
  %down_row = getelementptr double, ptr %u, i32 %down_offset
  %south = getelementptr double, ptr %down_row, i32 %j
  %b = load double, ptr %south

  %offset = mul i32 %i, %stride
  %row = getelementptr double, ptr %u, i32 %offset
  %right = add i32 %j, 1
  %east = getelementptr double, ptr %row, i32 %right
  %sum = fadd double %a, %b
  store double %sum, ptr %east
  ret void
}
