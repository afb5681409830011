; Extraction has left a mutable static undefined.

@COUNT = external global i64

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  %x = load i64, ptr @COUNT
  ret void
}

; check: violation: MutableStatic("COUNT")
