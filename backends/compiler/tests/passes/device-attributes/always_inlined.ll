; The library's loop and each function that never returns are always inlined.

define void @fn_einkorn_launch_body_run() {
  ret void
}

define void @fn_core_panicking_panic() noreturn {
  unreachable
}

; check: Function Attrs: alwaysinline
; nextln: @fn_einkorn_launch_body_run
; check: Function Attrs: alwaysinline
; nextln: @fn_core_panicking_panic
