; Only a fast copy is specialised.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %a.at = getelementptr i8, ptr %args, i64 8
  %a = load i64, ptr %a.at
  %b.at = getelementptr i8, ptr %captures, i64 4
  %b = load i32, ptr %b.at
  %again = load i64, ptr %a.at
  call void (...) @opaque(i64 %a, i32 %b, i64 %again)
  ret void
}
