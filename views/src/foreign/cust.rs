//! Kernels of einkorn on the buffers of a program that uses cust.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::ptr::{NonNull, null_mut, without_provenance_mut};
use std::rc::Rc;

use cust::memory::{DeviceBuffer, DeviceCopy};
use cust::stream::Stream;
use einkorn_atomics::Element;
use einkorn_runtime::{Access, Buffer, ErrorKind, ExecutionSpace, RawStream, Result, error, family, queue};

use crate::{ViewMut, ViewRef};

/// Lends cust's buffers as views, within [`scope`].
pub struct Scope<'env> {
    space: &'env ExecutionSpace,
    uses: RefCell<Vec<Rc<Buffer>>>,
    /// It keeps `'env` from shrinking, so that a buffer stays borrowed until the scope has waited.
    borrows: PhantomData<&'env mut &'env ()>,
}

/// Calls `work`, whose launches on `space` come behind all that `stream` and the default stream have queued. It then waits
/// for the launches that use the buffers.
///
/// The program must use the GPU's primary context, as `cust::quick_init` and `Context::new` do.
///
/// # Errors
///
/// Those of `work`. Also if `space` is not `cuda`, or a panic left a buffer incomplete.
pub fn scope<'env, R>(
    space: &'env ExecutionSpace,
    stream: &Stream,
    work: impl FnOnce(&Scope<'env>) -> Result<R>,
) -> Result<R> {
    let (Some(queue), ("cuda", _)) = (queue(space), family(space.name())) else {
        return Err(error(
            ErrorKind::WrongSpace,
            format_args!("cust's buffers need a `cuda` space, not {space}"),
        ));
    };
    let own = queue.raw_stream().expect("CUDA has streams");
    // cust's plain uploads use the default stream, and may return before they end.
    for other in [stream.as_inner().cast(), null_mut()] {
        // SAFETY: both are live streams. CUDA refuses one of another context.
        unsafe { queue.join(RawStream::from_ptr(other), own) }?;
    }
    let scope = Scope { space, uses: RefCell::default(), borrows: PhantomData };
    let result = work(&scope)?;
    scope.uses.into_inner().iter().try_for_each(|buffer| buffer.acquire(Access::Write)).map(|()| result)
}

impl<'env> Scope<'env> {
    /// The elements, as a view of rank one. Slice or reshape that: a slice of cust does not borrow its buffer.
    ///
    /// # Errors
    ///
    /// If they are on another GPU, or in another context.
    pub fn view<T: Element + DeviceCopy>(
        &self,
        elements: &'env DeviceBuffer<T>,
    ) -> Result<ViewRef<'_, T, 1>> {
        // SAFETY: the elements are borrowed for longer than the scope, and the view only reads.
        unsafe { self.lend(elements).map(|view| ViewRef::new(view.parts)) }
    }

    /// Like [`view`](Self::view), to write.
    pub fn view_mut<T: Element + DeviceCopy>(
        &self,
        elements: &'env mut DeviceBuffer<T>,
    ) -> Result<ViewMut<'_, T, 1>> {
        // SAFETY: the elements are borrowed mutably for longer than the scope.
        unsafe { self.lend(elements) }
    }

    /// # Safety
    ///
    /// The elements may be used as the view is, until the scope is dropped.
    unsafe fn lend<T: Element + DeviceCopy>(&self, elements: &DeviceBuffer<T>) -> Result<ViewMut<'_, T, 1>> {
        let start = without_provenance_mut(elements.as_device_ptr().as_raw() as usize);
        let start = NonNull::new(start).filter(|_| elements.len() * size_of::<T>() > 0);
        // SAFETY: the caller's promise. The scope keeps the buffer in place, and dropping that waits for its work.
        unsafe {
            let buffer = Rc::new(Buffer::foreign(self.space, start, 0..0, Box::new(()))?);
            let view = super::over(&*Rc::as_ptr(&buffer), [elements.len()]);
            self.uses.borrow_mut().push(buffer);
            Ok(view)
        }
    }
}

impl std::fmt::Debug for Scope<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Scope").field("space", self.space).finish_non_exhaustive()
    }
}
