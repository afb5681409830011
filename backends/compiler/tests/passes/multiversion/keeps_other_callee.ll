; The callee is not the kernel's loop.

define void @_ZN7einkorn6launch4body3own17h0123456789abcdefE(ptr %p) {
  store i32 7, ptr %p
  ret void
}

define void @_ZN7einkorn6launch4body6widest17h0123456789abcdefE(ptr %p) {
  call void asm sideeffect "/* einkorn: wide */", ""()
  call void @_ZN7einkorn6launch4body3own17h0123456789abcdefE(ptr %p)
  ret void
}
