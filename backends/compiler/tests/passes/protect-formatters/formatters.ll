; `core::fmt::write` and the formatter of a number become `noinline`.

define void @fn_core_fmt_write() {
  ret void
}

define void @fn_einkorn_number_8() {
  ret void
}

; check: Function Attrs: noinline
; nextln: @fn_core_fmt_write
; check: Function Attrs: noinline
; nextln: @fn_einkorn_number_8
