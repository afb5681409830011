; Once LLVM has put a local variable into a register, its check goes too. No field is listed twice.
; with: drop-proven-checks reoptimise

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
start:
  %flag = load i1, ptr %status
  %ends = call i1 @einkorn.marker.skips(i1 %flag)
  br i1 %ends, label %done, label %work
work:
  %len = load i64, ptr %args
  %view.at = getelementptr i8, ptr %args, i64 8
  %view = load ptr, ptr %view.at
  %n.at = getelementptr i8, ptr %args, i64 16
  %n = load i64, ptr %n.at
  %local = alloca i64
  store i64 %n, ptr %local
  %some = icmp ne i64 %len, 1000
  br i1 %some, label %inside, label %fail
inside:
  %i = load i64, ptr %local
  %ok = icmp ult i64 %i, %len
  br i1 %ok, label %pass, label %fail
pass:
  store i64 0, ptr %view
  br label %done
fail:
  call void @fn_einkorn_primitives_fault_raise(i64 0)
  unreachable
done:
  ret void
}

; check: call i1 @einkorn.marker.skips
; check: fields: [proof args+0:8, proof args+16:8]
