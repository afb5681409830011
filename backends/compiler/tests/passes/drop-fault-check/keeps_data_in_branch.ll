; Loaded data decides a branch, so garbage could make the loop endless.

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
  store i64 %y, ptr %view
  %again = icmp ne i64 %y, 0
  br i1 %again, label %work, label %done
done:
  ret void
}
