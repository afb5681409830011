; Loads that are not read-only cannot start early, so they do not count.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %p, i1 %again) {
  br label %loop
loop:
  load i64, ptr %p ; times 8
  br i1 %again, label %loop, label %end
end:
  ret void
}
