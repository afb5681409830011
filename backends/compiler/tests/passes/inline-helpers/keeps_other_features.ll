; The function needs instructions that the copy may lack.

define void @helper(ptr %p) "target-features"="+avx512f" {
  store i32 7, ptr %p
  ret void
}

define void @_ZN7einkorn6launch4body6widest17h0123456789abcdefE(ptr %p) "target-features"="+avx2" {
  call void asm sideeffect "/* einkorn: wide */", ""()
  call void @helper(ptr %p)
  ret void
}
