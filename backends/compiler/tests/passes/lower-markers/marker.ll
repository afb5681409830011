; The thread ends if the flag is set.

define i1 @einkorn_kernel(ptr %status, i32 %sequence, i1 %has_faulted) {
  %ends = call i1 @einkorn.marker.skips(i1 %has_faulted)
  ret i1 %ends
}

; check: ret i1 %has_faulted
