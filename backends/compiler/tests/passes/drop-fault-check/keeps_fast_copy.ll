; A fast copy must not run behind a launch that has failed the checks which it lacks.
; with: fast_copy

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args) {
start:
  %flag = load i32, ptr %status
  %has_faulted = icmp ne i32 %flag, 0
  %ends = call i1 @einkorn.marker.skips(i1 %has_faulted)
  br i1 %ends, label %done, label %work
work:
  %view = load ptr, ptr %args
  %x = load i64, ptr %view
  %y = add i64 %x, 1
  %ok = icmp ne ptr %view, null
  br i1 %ok, label %pass, label %fail
fail:
  call void @fn_einkorn_primitives_fault_raise(i64 0)
  unreachable
pass:
  store i64 %y, ptr %view
  br label %done
done:
  ret void
}
