; The declarations that the tests of the passes share, one on each line.

declare ptr @einkorn.marker.global(ptr) nounwind willreturn nosync nofree speculatable memory(none)
declare ptr @einkorn.marker.read_only(ptr) nounwind willreturn nosync nofree speculatable memory(none)
declare ptr @einkorn.marker.exclusive(ptr, i64, i64) nounwind willreturn nosync nofree speculatable memory(none)
declare i32 @einkorn.marker.any_block(i32) nounwind willreturn nosync nofree speculatable memory(none)
declare i1 @einkorn.marker.skips(i1) nounwind willreturn nosync nofree speculatable memory(none)
declare i1 @einkorn.marker.is_small(i32) nounwind willreturn nosync nofree speculatable memory(none)
declare ptr @einkorn.marker.status() nounwind willreturn nosync nofree speculatable memory(none)
declare i32 @einkorn.marker.sequence() nounwind willreturn nosync nofree speculatable memory(none)
declare i64 @einkorn.marker.active() nounwind convergent
declare void @einkorn.marker.exit() nounwind convergent noreturn
declare void @einkorn.marker.copy(i32)
declare void @einkorn.marker.nested_write(ptr)

; What a failed bounds check calls, here with the index alone.
declare void @fn_einkorn_primitives_fault_raise(i64) noreturn nounwind
; What a panic with a formatted message calls first, and what it calls for each number in the message.
declare i1 @fn_einkorn_primitives_fault_begin_message() nounwind
declare void @fn_einkorn_primitives_message_append_number(i64) nounwind

; A function that may do anything.
declare void @opaque(...)

; The metadata of `!invariant.load`.
!0 = !{}
