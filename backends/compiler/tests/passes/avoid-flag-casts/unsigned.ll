; A `bool` becomes one or zero by a select.

define void @einkorn_kernel(ptr %status, i32 %sequence, i1 %flag) {
  %x = uitofp i1 %flag to float
  ret void
}

; check: select i1 %flag, float 1.000000e+00, float 0.000000e+00
; not: uitofp
