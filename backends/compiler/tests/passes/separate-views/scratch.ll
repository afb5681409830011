; The key of an array of scratch is its offset.

@einkorn_shared = external addrspace(3) global [0 x i8]

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %offset.at = getelementptr i8, ptr %args, i64 24
  %offset = load i64, ptr %offset.at
  %start = getelementptr i8, ptr addrspacecast (ptr addrspace(3) @einkorn_shared to ptr), i64 %offset
  %a = call ptr @einkorn.marker.exclusive(ptr %start, i64 %offset, i64 4)
  store i32 0, ptr %a
  ret void
}

; check: store i32 0, ptr %a, align 4, !tbaa
; check: !"0+24"
