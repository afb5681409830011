; At the second attempt to compile a kernel, the pieces get no arguments.
; with: no_arguments

; The text "x=", a placeholder, and the end.
@template = constant [5 x i8] c"\02x=\C0\00"

define i1 @fn_core_fmt_write(ptr %out, ptr %vtable, ptr %template, ptr %arguments) noinline {
  ret i1 true
}

; This stand-in shows where each piece starts, and the arguments that it gets.
define i1 @einkorn.piece(ptr %out, ptr %vtable, ptr %template, ptr %arguments, i64 %start, i64 %argument) {
  store volatile i64 %start, ptr %out
  store volatile ptr %arguments, ptr %out
  ret i1 false
}

define void @einkorn_kernel(ptr %status, i32 %sequence, i1 %ok, ptr %p) {
  br i1 %ok, label %pass, label %fail
pass:
  ret void
fail:
  %is_first = call i1 @fn_einkorn_primitives_fault_begin_message()
  br i1 %is_first, label %message, label %end
message:
  %arguments = load ptr, ptr %p
  call i1 @fn_core_fmt_write(ptr %p, ptr null, ptr @template, ptr %arguments)
  br label %end
end:
  call void @llvm.nvvm.exit()
  unreachable
}

; check: @einkorn_kernel
; check: store volatile i64 3
; nextln: store volatile ptr null
