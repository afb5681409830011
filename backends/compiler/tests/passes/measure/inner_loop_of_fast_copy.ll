; An iteration of a fast copy has a loop that stores.
; with: fast_copy

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args) {
start:
  %view = load ptr, ptr %args
  br label %rows
rows:
  store i32 0, ptr %view
  br label %inner
inner:
  store i32 1, ptr %view
  %again = icmp eq i32 %sequence, 1
  br i1 %again, label %inner, label %next
next:
  %more = icmp eq i32 %sequence, 2
  br i1 %more, label %rows, label %end
end:
  ret void
}

; check: fact: is_long
