; The kernel's loop is inlined into the function that may use wide vectors.

define void @_ZN7einkorn6launch4body3run17h0123456789abcdefE(ptr %p) {
  store i32 7, ptr %p
  ret void
}

define void @_ZN7einkorn6launch4body6widest17h0123456789abcdefE(ptr %p) {
  call void asm sideeffect "/* einkorn: wide */", ""()
  call void @_ZN7einkorn6launch4body3run17h0123456789abcdefE(ptr %p)
  ret void
}

; check: @_ZN7einkorn6launch4body6widest17h0123456789abcdefE
; check: store i32 7
