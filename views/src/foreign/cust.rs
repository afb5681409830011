//! Runs einkorn's kernels on the buffers of a program that uses cust.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::ptr::{NonNull, null_mut, without_provenance_mut};
use std::rc::Rc;

use cust::memory::{DeviceBuffer, DeviceCopy};
use cust::stream::Stream;
use einkorn_atomics::Element;
use einkorn_runtime::{Access, Buffer, ExecutionSpace, RawStream, Result, family, queue};

use crate::{ViewMut, ViewRef, failure};

/// Lends cust's buffers as views, within [`scope`].
pub struct Scope<'env> {
    space: &'env ExecutionSpace,
    uses: RefCell<Vec<Rc<Buffer>>>,
    /// Makes `'env` invariant, so that a buffer stays borrowed until the scope has waited for its work.
    borrows: PhantomData<&'env mut &'env ()>,
}

/// Calls `work`, whose launches on `space` run after all work that is queued on `stream` and on the default stream.
/// Then waits for the launches that use the lent buffers.
///
/// The program must use the GPU's primary context, as `cust::quick_init` and `Context::new` do.
///
/// # Errors
///
/// If `work` fails, `space` is not `cuda`, or a panic left a buffer incomplete.
pub fn scope<'env, R>(
    space: &'env ExecutionSpace,
    stream: &Stream,
    work: impl FnOnce(&Scope<'env>) -> Result<R>,
) -> Result<R> {
    let (Some(queue), ("cuda", _)) = (queue(space), family(space.name())) else {
        return Err(failure!(WrongSpace, "cust's buffers need a `cuda` space, not {space}"));
    };
    let own = queue.raw_stream().expect("CUDA has streams");
    // cust's plain uploads use the default stream, and may return before they end.
    for other in [stream.as_inner().cast(), null_mut()] {
        // SAFETY: both streams are live, and CUDA rejects a stream of another context.
        unsafe { queue.join(RawStream::from_ptr(other), own) }?;
    }
    let scope = Scope { space, uses: RefCell::default(), borrows: PhantomData };
    let result = work(&scope)?;
    scope.uses.into_inner().iter().try_for_each(|buffer| buffer.acquire(Access::Write)).map(|()| result)
}

impl<'env> Scope<'env> {
    /// Returns the elements as a view of rank one. To use part of a buffer, slice or reshape the view: cust's own
    /// slices do not borrow their buffer, and so are not accepted.
    ///
    /// # Errors
    ///
    /// If the elements are on another GPU, or in another context.
    pub fn view<T: Element + DeviceCopy>(
        &self,
        elements: &'env DeviceBuffer<T>,
    ) -> Result<ViewRef<'_, T, 1>> {
        // SAFETY: the elements are borrowed for longer than the scope, and the view only reads.
        unsafe { self.lend(elements).map(|view| ViewRef::new(view.parts)) }
    }

    /// Like [`view`](Self::view), for writing.
    pub fn view_mut<T: Element + DeviceCopy>(
        &self,
        elements: &'env mut DeviceBuffer<T>,
    ) -> Result<ViewMut<'_, T, 1>> {
        // SAFETY: the elements are borrowed mutably for longer than the scope.
        unsafe { self.lend(elements) }
    }

    /// # Safety
    ///
    /// Until the scope is dropped, the elements may be accessed in every way in which the result is used.
    unsafe fn lend<T: Element + DeviceCopy>(&self, elements: &DeviceBuffer<T>) -> Result<ViewMut<'_, T, 1>> {
        let start = without_provenance_mut(elements.as_device_ptr().as_raw() as usize);
        let start = NonNull::new(start).filter(|_| elements.len() * size_of::<T>() > 0);
        // SAFETY: the elements outlive the scope, and dropping the `Buffer` with the scope waits for its work.
        let buffer = Rc::new(unsafe { Buffer::foreign(self.space, start, 0..0, Box::new(())) }?);
        // SAFETY: the buffer has these initialised elements, and `self.uses` keeps it in place while the view lives.
        let view = unsafe { super::over(&*Rc::as_ptr(&buffer), [elements.len()]) };
        self.uses.borrow_mut().push(buffer);
        Ok(view)
    }
}

impl std::fmt::Debug for Scope<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Scope").field("space", self.space).finish_non_exhaustive()
    }
}
