; How the functions that a kernel calls find its parameters and check their stack.

declare void @{OVERFLOW_HOOK}()

; The hidden arguments follow the kernel's own, and any function can have their address.
define ptr addrspace(4) @einkorn.frame.parameter(i64 %offset) alwaysinline nounwind {
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %first = getelementptr i8, ptr addrspace(4) %hidden, i64 -{PARAMETER_BYTES}
  %at = getelementptr i8, ptr addrspace(4) %first, i64 %offset
  ret ptr addrspace(4) %at
}

define ptr @einkorn.marker.status() alwaysinline nounwind {
  %at = call ptr addrspace(4) @einkorn.frame.parameter(i64 0)
  %global = load ptr addrspace(1), ptr addrspace(4) %at, align 8
  %status = addrspacecast ptr addrspace(1) %global to ptr
  ret ptr %status
}

define i32 @einkorn.marker.sequence() alwaysinline nounwind {
  %at = call ptr addrspace(4) @einkorn.frame.parameter(i64 8)
  %sequence = load i32, ptr addrspace(4) %at, align 8
  ret i32 %sequence
}

; The address of a local is its offset in the thread's stack, so it is at least the offset of its frame.
define void @einkorn.frame.check() alwaysinline nounwind convergent {
  %local = alloca i32, addrspace(5)
  %depth = ptrtoint ptr addrspace(5) %local to i32
  %is_full = icmp ugt i32 %depth, {CEILING}
  br i1 %is_full, label %overflow, label %done
overflow:
  call void @{OVERFLOW_HOOK}()
  br label %done
done:
  ret void
}
