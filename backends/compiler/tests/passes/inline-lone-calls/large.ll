; The second call is dead, so the function has one caller.

define internal void @body(ptr %p) {
  store volatile i32 0, ptr %p ; times 100
  ret void
}

define void @einkorn_kernel(ptr %p) {
start:
  call void @body(ptr %p)
  br i1 false, label %again, label %done
again:
  call void @body(ptr %p)
  br label %done
done:
  ret void
}

; not: @body
; check: store volatile
; not: @body
