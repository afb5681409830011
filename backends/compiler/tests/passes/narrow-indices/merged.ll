; LLVM has merged two checks of one index.
; with: fast_copy

declare i64 @llvm.fptoui.sat.i64.f32(float)

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
entry:
  %len = load i64, ptr %args
  %x = load float, ptr %status
  %short = load i32, ptr %status
  %k = call i64 @llvm.fptoui.sat.i64.f32(float %x)
  %index = add i64 %k, -1
  %first = icmp ult i64 %index, %len
  %second = icmp ult i64 %k, 100
  %fits = and i1 %first, %second
  br i1 %fits, label %pass, label %fail
pass:
  %whole = uitofp i64 %k to float
  %at = getelementptr float, ptr %status, i64 %k
  store float %whole, ptr %at
  ret void
fail:
  call void @fn_einkorn_primitives_fault_raise(i64 %index)
  unreachable
}

; check: icmp ult i32
; check: icmp ult i32
; check: sitofp i32
