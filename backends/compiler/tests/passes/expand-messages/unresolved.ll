; A call through an unknown pointer ends the message.

define void @einkorn.unknown() noreturn {
  call void @fn_einkorn_primitives_message_append_number(i64 -1)
  call void @llvm.nvvm.exit()
  unreachable
}

define void @einkorn_kernel(ptr %status, i32 %sequence, i1 %ok, ptr %p) {
  br i1 %ok, label %pass, label %fail
pass:
  ret void
fail:
  %is_first = call i1 @fn_einkorn_primitives_fault_begin_message()
  br i1 %is_first, label %message, label %end
message:
  call void %p()
  br label %end
end:
  call void @llvm.nvvm.exit()
  unreachable
}

; check: @einkorn_kernel
; check: call void @fn_einkorn_primitives_message_append_number(i64 -1)
; not: call void %p
