; Only the report needs the wide number.
; with: fast_copy

declare i64 @llvm.fptoui.sat.i64.f32(float)

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
entry:
  %len = load i64, ptr %args
  %x = load float, ptr %status
  %short = load i32, ptr %status
  %k = call i64 @llvm.fptoui.sat.i64.f32(float %x)
  %index = add i64 %k, -1
  %fits = icmp ult i64 %index, %len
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

; check: call i32 @llvm.fptoui.sat.i32.f32
; check: icmp ult i32
; check: sitofp i32
; not: uitofp
; check: fail:
; nextln: i64 %index
; check: fields: [narrow args+0:8]
