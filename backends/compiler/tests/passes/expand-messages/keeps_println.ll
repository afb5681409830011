; Formatting outside the message of a panic, as in `println!`, stays.

; The text "x=", a placeholder, and the end.
@template = constant [5 x i8] c"\02x=\C0\00"

define i1 @fn_core_fmt_write(ptr %out, ptr %vtable, ptr %template, ptr %arguments) noinline {
  ret i1 true
}

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %p) {
  %arguments = load ptr, ptr %p
  call i1 @fn_core_fmt_write(ptr %p, ptr null, ptr @template, ptr %arguments)
  ret void
}
