; Two statics point to each other.

@first = constant ptr @second
@second = constant ptr @first

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  %x = load ptr, ptr @first
  ret void
}

; check: violation: CyclicStatic
