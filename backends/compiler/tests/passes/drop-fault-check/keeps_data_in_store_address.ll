; Loaded data decides the address of a store.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args) {
start:
  %flag = load i32, ptr %status
  %has_faulted = icmp ne i32 %flag, 0
  %ends = call i1 @einkorn.marker.skips(i1 %has_faulted)
  br i1 %ends, label %done, label %work
work:
  %view = load ptr, ptr %args
  %x = load i64, ptr %view
  %y = add i64 %x, 1
  %at = getelementptr i64, ptr %view, i64 %y
  store i64 %y, ptr %at
  br label %done
done:
  ret void
}
