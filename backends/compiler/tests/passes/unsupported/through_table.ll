; A constant table leads to the foreign function, and all violations are reported at once.

@table = constant ptr @getpid
@COUNT = external global i64
declare void @getpid()

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  %x = load ptr, ptr @table
  %y = load i64, ptr @COUNT
  ret void
}

; unordered: violation: Foreign("getpid")
; unordered: violation: MutableStatic("COUNT")
