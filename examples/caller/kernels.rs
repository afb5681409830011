//! A static library with one kernel, for programs in C++ and Fortran. `kernels.h` and `kernels.f90` declare its functions.

use std::ffi::{CStr, c_char, c_int, c_void};

use einkorn::interop::{self, Foreign, RawStream};
use einkorn::prelude::*;
use einkorn::{LayoutLeft, Result};

/// The caller's array, and a second one for the next step.
pub struct Heat {
    space: ExecutionSpace,
    u: Foreign<f64, 2, LayoutLeft>,
    next: View<f64, 2, LayoutLeft>,
}

impl Heat {
    fn step(&mut self, rate: f64) -> Result<()> {
        let [nx, ny] = self.next.extents();
        let inner = [1..nx.saturating_sub(1), 1..ny.saturating_sub(1)];
        self.space.parallel_for(
            "heat",
            inner.clone(),
            (self.u.view(), &mut self.next),
            move |[i, j], (u, next)| {
                *next = u[[i, j]]
                    + rate
                        * (u[[i - 1, j]] + u[[i + 1, j]] + u[[i, j - 1]] + u[[i, j + 1]] - 4.0 * u[[i, j]]);
            },
        )?;
        self.space
            .parallel_for("keep", inner, (&self.next, self.u.view_mut()?), |at, (next, u)| *u = next[at])
    }
}

/// An error must not unwind into the caller, so it is printed, and becomes a status.
fn status(outcome: Result<()>) -> c_int {
    outcome.inspect_err(|cause| eprintln!("heat: {cause}")).is_err().into()
}

/// Borrows the column-major array `u` of `nx` by `ny` numbers. Returns null after an error.
///
/// # Safety
///
/// `backend` is a C string. The array lies in the memory of that back end, and stays there until [`heat_detach`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn heat_attach(
    backend: *const c_char,
    u: *mut f64,
    nx: usize,
    ny: usize,
) -> Option<Box<Heat>> {
    let attach = || -> Result<_> {
        // SAFETY: the caller passes a C string.
        let space = ExecutionSpace::open(&unsafe { CStr::from_ptr(backend) }.to_string_lossy())?;
        // SAFETY: the caller lends the array, and `heat_step` orders its uses.
        let u = unsafe { Foreign::from_raw_parts(&space, u, [nx, ny], [1, nx as isize], ()) }?;
        Ok(Box::new(Heat { next: NewView::zeros(&space, [nx, ny])?, space, u }))
    };
    attach().map_err(|cause| status(Err(cause))).ok()
}

/// Takes one step. On a GPU, it comes after the work on `stream` so far and before all later work there, and the host does not wait.
///
/// # Safety
///
/// On a GPU, `stream` is a stream of that GPU, and only work on it uses the array.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn heat_step(heat: &mut Heat, rate: f64, stream: *mut c_void) -> c_int {
    if interop::stream(&heat.space).is_none() {
        return status(heat.step(rate));
    }
    let stream = RawStream::from_ptr(stream);
    // SAFETY: the caller passes a stream of the space's GPU.
    status(unsafe {
        interop::follow(&heat.space, stream)
            .and_then(|()| heat.step(rate))
            .and_then(|()| interop::precede(&heat.space, stream))
    })
}

/// Waits for the steps, reports any panic of theirs, and gives the array back.
#[unsafe(no_mangle)]
pub extern "C" fn heat_detach(heat: Box<Heat>) -> c_int {
    status(heat.space.fence().and(heat.u.release()))
}
