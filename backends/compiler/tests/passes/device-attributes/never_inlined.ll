; The function that reports a fault stays one small copy, although it never returns.

define void @fn_einkorn_primitives_fault_raise(i64 %index) noreturn {
  unreachable
}

; not: alwaysinline
; check: minsize noinline
