; Each of the two markers becomes a cast to global memory and back.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %p, ptr %q) {
  %u = call ptr @einkorn.marker.global(ptr %p)
  %v = call ptr @einkorn.marker.read_only(ptr %q)
  %x = load i64, ptr %v
  store i64 %x, ptr %u
  ret void
}

; regex: V=%\d+
; check: $(p=$V) = addrspacecast ptr %p to ptr addrspace(1)
; nextln: $(u=$V) = addrspacecast ptr addrspace(1) $p to ptr
; nextln: addrspacecast ptr %q to ptr addrspace(1)
; check: store i64 %x, ptr $u
