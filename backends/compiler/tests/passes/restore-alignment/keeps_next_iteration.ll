; In the next iteration, the same name is another address.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
start:
  br label %loop
loop:
  %p = phi ptr [ %status, %start ], [ %next, %latch ]
  %c = load i1, ptr %captures
  br i1 %c, label %latch, label %loop.end
latch:
  %x = load i64, ptr %p, align 1
  %next = getelementptr i8, ptr %p, i64 1
  br label %loop
loop.end:
  store i64 0, ptr %p, align 8
  ret void
}
