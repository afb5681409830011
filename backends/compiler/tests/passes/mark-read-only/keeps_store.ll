; Only loads are marked. Here the pointer is the value of a store.

define double @einkorn_kernel(ptr %status, i32 %sequence, ptr %p, ptr %q, i1 %flag) {
start:
  %x = call ptr @einkorn.marker.read_only(ptr %p)
  %y = call ptr @einkorn.marker.read_only(ptr %q)
  %either = select i1 %flag, ptr %x, ptr %y
  br label %loop
loop:
  %at = phi ptr [ %either, %start ], [ %next, %loop ]
  store ptr %at, ptr %q
  %next = getelementptr double, ptr %at, i64 1
  br i1 %flag, label %loop, label %done
done:
  ret double 0.0
}
