; Each instruction gets its id as its line.
; with: lines

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  %x = add i32 %sequence, 1
  ret void
}

; check: %x = add i32 %sequence, 1, !dbg $(first=!\d+)
; check: ret void, !dbg $(second=!\d+)
; check: $first = !DILocation(line: 1
; check: $second = !DILocation(line: 2
