; The primitives of a warp that has one lane.

define i32 @einkorn.simt.warp_size() #1 {
  ret i32 1
}

define i32 @einkorn.simt.lane_index() #1 {
  ret i32 0
}

define i32 @einkorn.simt.features() #1 {
  ret i32 0
}

define void @einkorn.simt.contend() #1 {
  call void asm sideeffect "{CONTENDS}", ""() nounwind willreturn memory(inaccessiblemem: readwrite)
  ret void
}

define void @einkorn.simt.pause(i32 %nanoseconds) #1 {
  ret void
}

define void @einkorn.simt.sync_warp(i64 %mask) #1 {
  ret void
}

define i64 @einkorn.simt.active_mask(i64 %site) #1 {
  ret i64 1
}

; No compiler may know the result. It could then move the body of a lock's loop behind the loop, where threads in lockstep would
; not reach it while others spin.
define i64 @einkorn.simt.ballot(i64 %mask, i32 %vote) #2 {
  %aye = icmp ne i32 %vote, 0
  %own = zext i1 %aye to i64
  %ayes = call range(i64 0, 2) i64 asm sideeffect "", "=l,0"(i64 %own) convergent nounwind willreturn memory(inaccessiblemem: readwrite)
  ret i64 %ayes
}

define i64 @einkorn.simt.match_any(i64 %mask, i64 %key) #1 {
  ret i64 1
}

define i64 @einkorn.simt.match_any_byte(i32 %key) #1 {
  ret i64 1
}

define i32 @einkorn.simt.shuffle(i64 %mask, i32 %value, i32 %from) #1 {
  ret i32 %value
}

define void @einkorn.memory.prefetch(ptr %at) #1 {
  ret void
}
