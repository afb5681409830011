; The user's formatter is inlined, and the number in it is left for the host to format.

define i1 @fn_einkorn_number_8(ptr %value, ptr %formatter) noinline {
  ret i1 true
}

define i1 @einkorn.number(ptr %value, ptr %formatter, i32 %kind) {
  %wide = zext i32 %kind to i64
  call void @fn_einkorn_primitives_message_append_number(i64 %wide)
  ret i1 false
}

define void @fn_app_Point_fmt(ptr %p) {
  call i1 @fn_einkorn_number_8(ptr %p, ptr null)
  ret void
}

define void @einkorn_kernel(ptr %status, i32 %sequence, i1 %ok, ptr %p) {
  br i1 %ok, label %pass, label %fail
pass:
  ret void
fail:
  %is_first = call i1 @fn_einkorn_primitives_fault_begin_message()
  br i1 %is_first, label %message, label %end
message:
  call void @fn_app_Point_fmt(ptr %p)
  br label %end
end:
  call void @llvm.nvvm.exit()
  unreachable
}

; check: @einkorn_kernel
; check: message:
; nextln: call void @fn_einkorn_primitives_message_append_number(i64 8)
