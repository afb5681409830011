; The chain of a short loop overlaps that of the next.

define double @_ZN7einkorn6launch4body6widest17h0123456789abcdefE(ptr %columns, ptr %x, i1 %again) {
start:
  call void asm sideeffect "/* einkorn: fused */", ""()
  br label %loop
loop:
  %k = phi i64 [ 0, %start ], [ %next, %loop ]
  %old = phi double [ 0.0, %start ], [ %sum, %loop ]
  %entry = getelementptr i64, ptr %columns, i64 %k
  %column = load i64, ptr %entry
  %element = getelementptr double, ptr %x, i64 %k
  %factor = load double, ptr %element
  %term = fmul double %factor, %factor
  %sum = fadd double %old, %term
  %next = add i64 %k, 1
  %more = icmp ne i64 %next, 16
  br i1 %more, label %loop, label %end
end:
  ret double %sum
}

; check: call double @llvm.fma.f64(double %factor, double %factor, double %old)
