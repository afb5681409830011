; A call may hide such a loop.

define void @helper() {
  ret void
}

define void @einkorn_kernel(ptr %status, i32 %sequence, i1 %again) {
  br label %outer
outer:
  br label %inner
inner:
  call void @helper()
  br label %next
next:
  br i1 %again, label %outer, label %end
end:
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  ret void
}

; check: fact: is_long
