; The counter is tested before the latch, which leaves for another reason.

@table = constant [99 x double] zeroinitializer

define void @search(ptr %to, ptr %stop) {
entry:
  br label %loop
loop:
  %k = phi i64 [ 0, %entry ], [ %next, %latch ]
  %at = getelementptr double, ptr @table, i64 %k
  %v = load double, ptr %at
  store volatile double %v, ptr %to ; times 40
  %ends = icmp eq i64 %k, 18
  br i1 %ends, label %exit, label %latch
latch:
  %next = add i64 %k, 1
  %stops = load volatile i1, ptr %stop
  br i1 %stops, label %exit, label %loop
exit:
  ret void
}

; not: load double
; check: store volatile double 0.000000e+00
; not: load double
