; The functions that the pass `lockstep` calls. The header of lockstep.rs explains them.

declare void @{DIVERGENCE_HOOK}()

; The word is in the shared memory that the entry reserves. That is uninitialised, so only a magic number counts as set.
define void @einkorn.lockstep.mark_short() alwaysinline nounwind {
  store volatile i32 u0x5C0FF1A9, ptr addrspace(3) inttoptr (i32 64 to ptr addrspace(3))
  fence syncscope("workgroup") release
  ret void
}

define zeroext i1 @einkorn.marker.is_short() alwaysinline nounwind {
  %word = load volatile i32, ptr addrspace(3) inttoptr (i32 64 to ptr addrspace(3))
  %is_short = icmp eq i32 %word, u0x5C0FF1A9
  ret i1 %is_short
}

define i64 @einkorn.marker.active() alwaysinline nounwind convergent {
  %here = call i{WAVE} @llvm.amdgcn.ballot.i{WAVE}(i1 true)
  %wide = {WIDEN} i{WAVE} %here to i64
  ret i64 %wide
}

; Ends the wave, unless it runs this code with no active lane.
define void @einkorn.marker.halt() alwaysinline nounwind convergent {
  {MARK_SHORT}
  call void asm sideeffect "s_cbranch_execz 1\0As_endpgm", "~{memory}"() convergent nounwind
  ret void
}

define void @einkorn.lockstep.warn(i1 %condition, i1 %fatal, ptr %status) alwaysinline nounwind {
  %is_doomed = icmp eq i1 %condition, %fatal
  br i1 %is_doomed, label %mark, label %done, !prof !{!"branch_weights", i32 1, i32 2000}
mark:
  %doomed = {DOOMED}
  store atomic i32 1, ptr %doomed syncscope("agent") monotonic, align 4
  br label %done
done:
  ret void
}

define void @einkorn.lockstep.explain_exit(i1 %has_left, ptr %status) alwaysinline nounwind convergent {
  br i1 %has_left, label %left, label %done, !prof !{!"branch_weights", i32 1, i32 2000}
left:
  {MARK_SHORT}
  fence syncscope("agent") seq_cst
  %faulted_at = {FAULTED}
  %doomed_at = {DOOMED}
  %faulted = load atomic i32, ptr %faulted_at syncscope("agent") monotonic, align 4
  %doomed = load atomic i32, ptr %doomed_at syncscope("agent") monotonic, align 4
  %either = or i32 %faulted, %doomed
  %is_explained = icmp ne i32 %either, 0
  br i1 %is_explained, label %done, label %report
report:
  call void @{DIVERGENCE_HOOK}()
  br label %done
done:
  ret void
}

define void @einkorn.lockstep.leave(i1 %has_left, ptr %status) alwaysinline nounwind convergent {
  {LEAVE_BODY}
  ret void
}
