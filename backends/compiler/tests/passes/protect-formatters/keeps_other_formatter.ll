; The formatter of a user's type is to be inlined.

define void @fn_app_Point_fmt() {
  ret void
}
