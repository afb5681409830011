; An iteration has no loop of its own.

define void @einkorn_kernel(ptr %status, i32 %sequence, i1 %again) {
  br label %outer
outer:
  br label %inner
inner:
  br label %next
next:
  br i1 %again, label %outer, label %end
end:
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  ret void
}
