; Without a barrier, only a loop that is bound by its loads counts.

define void @einkorn_kernel(ptr %status, i32 %sequence, i1 %again) {
  br label %outer
outer:
  br label %inner
inner:
  br i1 %again, label %inner, label %next
next:
  br i1 %again, label %outer, label %end
end:
  ret void
}
