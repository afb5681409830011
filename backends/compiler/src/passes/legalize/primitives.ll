; The bodies of einkorn_primitives::simt and ::memory that are the same on every GPU. Their contracts are documented
; there.

attributes #0 = { nounwind willreturn nosync nofree speculatable memory(none) }
attributes #1 = { nounwind alwaysinline }
attributes #2 = { nounwind alwaysinline convergent }

declare ptr @einkorn.marker.global(ptr) #0
declare ptr @einkorn.marker.read_only(ptr) #0
declare ptr @einkorn.marker.table(ptr, i64) #0
declare ptr @einkorn.marker.exclusive(ptr, i64, i64) #0
declare range(i32 0, 2147483647) i32 @einkorn.marker.any_block(i32) #0
declare i1 @einkorn.marker.skips(i1) #0
declare i1 @einkorn.marker.is_small(i32) #0
declare void @einkorn.marker.busy_threads(i32) nounwind willreturn memory(inaccessiblemem: readwrite)
declare ptr @einkorn.marker.status() #0
declare i32 @einkorn.marker.sequence() #0

define ptr @einkorn.simt.status() #1 {
  %status = call ptr @einkorn.marker.status()
  ret ptr %status
}

define i32 @einkorn.simt.sequence() #1 {
  %sequence = call i32 @einkorn.marker.sequence()
  ret i32 %sequence
}

define zeroext i1 @einkorn.simt.is_uniform() #1 {
  ret i1 {IS_UNIFORM}
}

define void @einkorn.simt.agree(i1 zeroext %is_vector, i32 %bits, i64 %call, i32 %threads) #1 {
  call void @einkorn.marker.busy_threads(i32 %threads)
  ret void
}

define i32 @einkorn.simt.opaque(i32 %value) #1 {
  ret i32 %value
}

define i32 @einkorn.simt.freeze(i32 %word) #1 {
  %frozen = freeze i32 %word
  ret i32 %frozen
}

define zeroext i1 @einkorn.simt.is_small(i32 %instructions) #1 {
  %is_small = call i1 @einkorn.marker.is_small(i32 %instructions)
  ret i1 %is_small
}

define ptr @einkorn.memory.global(ptr %pointer) #1 {
  %marked = call ptr @einkorn.marker.global(ptr %pointer)
  ret ptr %marked
}

define ptr @einkorn.memory.read_only(ptr %pointer) #1 {
  %marked = call ptr @einkorn.marker.read_only(ptr %pointer)
  ret ptr %marked
}

define ptr @einkorn.memory.table(ptr %pointer, i64 %hash) #1 {
  %marked = call ptr @einkorn.marker.table(ptr %pointer, i64 %hash)
  ret ptr %marked
}

define ptr @einkorn.memory.exclusive(ptr %pointer, i64 %key, i64 %align) #1 {
  %marked = call ptr @einkorn.marker.exclusive(ptr %pointer, i64 %key, i64 %align)
  ret ptr %marked
}

define i32 @einkorn.simt.block_index_in_any_order() #1 {
  %sequence = call i32 @einkorn.marker.sequence()
  %is_reversed = trunc i32 %sequence to i1
  %forward = call i32 @einkorn.simt.block_index()
  %count = call i32 @einkorn.simt.block_count()
  %negated = xor i32 %forward, -1
  %backward = add i32 %count, %negated
  %index = select i1 %is_reversed, i32 %backward, i32 %forward
  %marked = call i32 @einkorn.marker.any_block(i32 %index)
  ret i32 %marked
}

; These replace the functions by which the libm crate chooses its `fma` at run time.
define double @einkorn.fma.f64(double %a, double %b, double %c) #1 {
  %result = call double @llvm.fma.f64(double %a, double %b, double %c)
  ret double %result
}

define float @einkorn.fma.f32(float %a, float %b, float %c) #1 {
  %result = call float @llvm.fma.f32(float %a, float %b, float %c)
  ret float %result
}
