; The declarations that the tests of the passes share.

declare ptr @einkorn.marker.global(ptr) nounwind willreturn nosync nofree speculatable memory(none)
declare ptr @einkorn.marker.read_only(ptr) nounwind willreturn nosync nofree speculatable memory(none)
declare i1 @einkorn.marker.skips(i1) nounwind willreturn nosync nofree speculatable memory(none)
declare i1 @einkorn.marker.is_small(i32) nounwind willreturn nosync nofree speculatable memory(none)
declare ptr @einkorn.marker.status() nounwind willreturn nosync nofree speculatable memory(none)
declare i32 @einkorn.marker.sequence() nounwind willreturn nosync nofree speculatable memory(none)

; What a failed bounds check calls, here with the index alone.
declare void @fn_einkorn_primitives_fault_raise(i64) noreturn nounwind

; The metadata of `!invariant.load`.
!0 = !{}

