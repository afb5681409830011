//! The bound on a kernel's captures.

/// What a kernel is, and so what it may capture: values that are `Copy`, `Send` and `Sync`.
#[diagnostic::on_unimplemented(
    message = "this kernel captures something that is not a plain value",
    label = "a kernel can capture only what is `Copy`, `Send` and `Sync`",
    note = "pass a view as an argument: `parallel_for(label, range, &x, |i, x| x[i])`",
    note = "put the contents of a `Vec` into a view, and copy a field into a local: `let dt = self.dt;`"
)]
pub trait Plain: Copy + Send + Sync {}

#[diagnostic::do_not_recommend]
impl<F: Copy + Send + Sync> Plain for F {}
