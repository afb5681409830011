; The closure of a team's nested call is inlined.

define void @_ZN7einkorn6launch4body6nested17h0123456789abcdefE(ptr %p) noinline {
  store i32 7, ptr %p
  ret void
}

define void @body(ptr %p) {
  call void @_ZN7einkorn6launch4body6nested17h0123456789abcdefE(ptr %p)
  ret void
}

; check: @body
; nextln: store i32 7
