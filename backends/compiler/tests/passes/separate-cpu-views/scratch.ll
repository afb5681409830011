; Each array of scratch has a class of its own, and any other store may change either.

declare ptr @_ZN18einkorn_primitives6memory9exclusive17h0123456789abcdefE(ptr, i64, i64)

define void @_ZN7einkorn6launch4body6widest17h0123456789abcdefE(ptr %x, ptr %y, ptr %other) {
  call void asm sideeffect "/* einkorn: wide */", ""()
  %a = call ptr @_ZN18einkorn_primitives6memory9exclusive17h0123456789abcdefE(ptr %x, i64 0, i64 8)
  %b = call ptr @_ZN18einkorn_primitives6memory9exclusive17h0123456789abcdefE(ptr %y, i64 64, i64 8)
  %v = load double, ptr %a
  store double %v, ptr %b
  store double %v, ptr %other
  ret void
}

; check: load double, ptr %a, align 8, !tbaa !0
; nextln: store double %v, ptr %b, align 8, !tbaa !4
; nextln: store double %v, ptr %other, align 8, !tbaa !6
; check: !1 = !{!"0", !2, i64 0}
; nextln: !2 = !{!"written", !3, i64 0}
