; As a signed number, a set bit is minus one.

define void @einkorn_kernel(ptr %status, i32 %sequence, i1 %flag) {
  %x = sitofp i1 %flag to float
  ret void
}

; check: select i1 %flag, float -1.000000e+00, float 0.000000e+00
