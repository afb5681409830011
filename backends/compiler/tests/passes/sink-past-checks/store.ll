; A store to a view moves behind an assertion, since a fault poisons the view.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %p, i64 %j, i64 %n) {
start:
  %u = call ptr @einkorn.marker.global(ptr %p)
  %ok = icmp ult i64 %j, %n
  store i64 7, ptr %u
  br i1 %ok, label %pass, label %fail
pass:
  ret void
fail:
  %is_first = call i1 @fn_einkorn_primitives_fault_begin_message()
  br i1 %is_first, label %message, label %end
message:
  call void @fn_einkorn_primitives_message_append_number(i64 %j)
  br label %end
end:
  call void @llvm.nvvm.exit()
  unreachable
}

; check: br i1 %ok
; check: pass:
; nextln: store i64 7
