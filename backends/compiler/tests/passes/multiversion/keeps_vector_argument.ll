; A loop that passes a vector to a function is not inlined, since the calling convention would change.

define void @_ZN7einkorn6launch4body3run17h0123456789abcdefE(ptr %p) {
  call void (...) @opaque(<8 x float> zeroinitializer)
  ret void
}

define void @_ZN7einkorn6launch4body6widest17h0123456789abcdefE(ptr %p) {
  call void asm sideeffect "/* einkorn: wide */", ""()
  call void @_ZN7einkorn6launch4body3run17h0123456789abcdefE(ptr %p)
  ret void
}
