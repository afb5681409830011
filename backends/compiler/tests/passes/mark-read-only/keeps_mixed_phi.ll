; From its second iteration on, the loop reads through an unknown pointer.

define double @einkorn_kernel(ptr %status, i32 %sequence, ptr %p, ptr %q, i1 %flag) {
start:
  %x = call ptr @einkorn.marker.read_only(ptr %p)
  %y = call ptr @einkorn.marker.read_only(ptr %q)
  %either = select i1 %flag, ptr %x, ptr %y
  br label %loop
loop:
  %at = phi ptr [ %either, %start ], [ %next, %loop ]
  %value = load double, ptr %at
  %next = getelementptr double, ptr %q, i64 1
  br i1 %flag, label %loop, label %done
done:
  ret double %value
}
