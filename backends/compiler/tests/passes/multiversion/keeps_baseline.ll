; The caller lacks the marker, so it is the copy for any CPU.

define void @_ZN7einkorn6launch4body3run17h0123456789abcdefE(ptr %p) {
  store i32 7, ptr %p
  ret void
}

define void @_ZN7einkorn6launch4body6widest17h0123456789abcdefE(ptr %p) {
  call void @_ZN7einkorn6launch4body3run17h0123456789abcdefE(ptr %p)
  ret void
}
