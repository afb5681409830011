; The function asks to stay a call.

define void @helper(ptr %p) noinline {
  store i32 7, ptr %p
  ret void
}

define void @_ZN7einkorn6launch4body6widest17h0123456789abcdefE(ptr %p) "target-features"="+avx2" {
  call void asm sideeffect "/* einkorn: wide */", ""()
  call void @helper(ptr %p)
  ret void
}
