; A function that cannot be inlined reports a fault in place of leaving.

define void @leave(i1 %again) {
  br i1 %again, label %deeper, label %end
deeper:
  call void @leave(i1 false)
  ret void
end:
  call void @einkorn.marker.exit()
  unreachable
}

define i1 @einkorn_kernel(ptr %status, i32 %sequence, i1 %again) {
  call void @leave(i1 %again)
  ret i1 false
}

; check: define void @leave
; check: call void @einkorn.divergence()
