//! The host's access to a view that may be on a GPU.

use einkorn_atomics::Data;
use einkorn_runtime::{Place, Result};

use crate::copy::are_beside;
use crate::extents::Spacing;
use crate::map::Map;
use crate::{Extents, LayoutRight, LayoutStride, Mapping, Read, Span, Uninit, View, Write, deep_copy};

/// Gives the host access to a view that may be on a GPU, through a copy in pinned memory. The memory is reused while
/// the extents stay the same.
///
/// A view in host memory is accessed in place, so on a CPU space a mirror allocates and copies nothing.
///
/// ```
/// # use einkorn::{Mirror, prelude::*};
/// # let space = ExecutionSpace::from_env()?;
/// let mut a = View::<f64, 2>::zeros(&space, [2, 2])?;
/// let mut mirror = Mirror::new();
/// mirror.modify(&mut a, |mut a| a[[0, 1]] = 3.0)?;
/// space.parallel_for("double", a.indices(), &mut a, |_, a| *a *= 2.0)?;
/// assert_eq!(mirror.read(&a)?[[0, 1]], 6.0);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[doc(alias("create_mirror_view", "create_mirror_view_and_copy", "HostMirror"))]
#[derive(Debug)]
pub struct Mirror<T: Data, const N: usize> {
    /// The host's copy, which is valid after a [`fetch`](Self::fetch). It is `None` for a view in host memory.
    staging: Option<View<T, N, LayoutStride>>,
}

impl<T: Data, const N: usize> Default for Mirror<T, N> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Data, const N: usize> Mirror<T, N> {
    /// Makes a mirror, which allocates its memory when it is first used.
    pub const fn new() -> Self {
        Self { staging: None }
    }

    /// Waits for the kernels that write `view`, and returns its elements for the host to read.
    ///
    /// # Errors
    ///
    /// As for [`Span::to_vec`].
    pub fn read<'a, L: Mapping>(&'a mut self, view: &'a Span<T, N, L>) -> Result<Read<'a, T, N, L::Int>> {
        self.fetch(view)?;
        self.show(view)
    }

    /// Calls `change` to read and write the elements of `view` on the host. Then queues the copy back to the GPU,
    /// without waiting for it.
    ///
    /// # Errors
    ///
    /// As for [`Span::to_vec`].
    pub fn modify<L: Mapping, R>(
        &mut self,
        view: &mut Span<T, N, L>,
        change: impl FnOnce(Write<'_, T, N, L::Int>) -> R,
    ) -> Result<R> {
        self.fetch(view)?;
        let result = change(self.show_mut(view)?);
        self.send(view).map(|()| result)
    }

    /// Copies `view` to the staging memory and waits for the copy, unless `view` is in host memory.
    fn fetch<L: Mapping>(&mut self, view: &Span<T, N, L>) -> Result<()> {
        let Some(space) = view.device() else {
            self.staging = None;
            return Ok(());
        };
        let fits = |staging: &View<T, N, LayoutStride>| {
            are_beside(staging.space(), space) && staging.extents() == view.extents()
        };
        let mut staging = match self.staging.take().filter(fits) {
            Some(staging) => staging,
            None => {
                let shape = Extents { extents: view.extents(), spacing: Spacing::Like(view.strides()) };
                Uninit::allocate(space, Place::Pinned, shape, [(); N])?.0
            }
        };
        deep_copy(&mut staging, view)?;
        self.staging = Some(staging);
        einkorn_runtime::wait(space)
    }

    /// Queues a copy of the staging memory back to `view`, unless `view` is in host memory.
    fn send<L: Mapping>(&self, view: &mut Span<T, N, L>) -> Result<()> {
        self.staging.as_ref().map_or(Ok(()), |staging| deep_copy(view, staging))
    }

    /// Returns the host's copy of `view`, which must have been fetched.
    fn show<'a, L: Mapping>(&'a self, view: &'a Span<T, N, L>) -> Result<Read<'a, T, N, L::Int>> {
        let Some(staging) = &self.staging else { return view.host() };
        // SAFETY: `host` succeeded, so the host may read the staging memory for as long as the mirror is borrowed.
        staging.host().map(|_| unsafe { Read::new(indexed_like(staging, view)) })
    }

    fn show_mut<'a, L: Mapping>(
        &'a mut self,
        view: &'a mut Span<T, N, L>,
    ) -> Result<Write<'a, T, N, L::Int>> {
        let Some(staging) = &mut self.staging else { return view.host_mut() };
        staging.host_mut()?;
        // SAFETY: `host_mut` succeeded, so the host may write the staging memory for as long as the mirror is borrowed.
        Ok(unsafe { Write::new(indexed_like(staging, view)) })
    }
}

/// Returns the map of `staging` with the origin of `view`.
fn indexed_like<T: Data, const N: usize, L: Mapping>(
    staging: &Span<T, N, LayoutStride>,
    view: &Span<T, N, L>,
) -> Map<T, N, L::Int> {
    let Map { start, extents, strides, .. } = *staging.map();
    Map { start, extents, strides, origin: view.map().origin }
}

/// A view together with a copy on the host. Asking for one side brings that side up to date, and asking for it mutably
/// marks it as the newer. So, unlike in Kokkos, there is no `sync` or `modify` to forget. On a CPU space, both sides
/// are the same memory.
///
/// ```
/// # use einkorn::{DualView, prelude::*};
/// # let space = ExecutionSpace::from_env()?;
/// let mut x = DualView::new(View::<f64, 1>::zeros(&space, [4])?);
/// x.host_mut()?[2] = 3.0;
/// space.parallel_for("square", 0..4, x.device_mut()?, |_, x| *x *= *x)?;
/// assert_eq!(x.host()?[2], 9.0);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[derive(Debug)]
pub struct DualView<T: Data, const N: usize, L: Mapping = LayoutRight> {
    view: View<T, N, L>,
    mirror: Mirror<T, N>,
    newer: Newer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Newer {
    Device,
    Host,
    Neither,
}

impl<T: Data, const N: usize, L: Mapping> DualView<T, N, L> {
    /// Takes `view` as the device's side. The host's side is allocated when it is first asked for.
    pub fn new(view: View<T, N, L>) -> Self {
        Self { view, mirror: Mirror::new(), newer: Newer::Device }
    }

    /// The length of each axis.
    pub fn extents(&self) -> [usize; N] {
        self.view.extents()
    }

    /// Returns the host's side for reading, after copying from the device if that side is newer.
    ///
    /// # Errors
    ///
    /// As for [`Span::to_vec`].
    pub fn host(&mut self) -> Result<Read<'_, T, N, L::Int>> {
        self.update(Newer::Device)?;
        self.mirror.show(&self.view)
    }

    /// Like [`host`](Self::host), for writing.
    pub fn host_mut(&mut self) -> Result<Write<'_, T, N, L::Int>> {
        self.update(Newer::Device)?;
        let elements = self.mirror.show_mut(&mut self.view)?;
        self.newer = Newer::Host;
        Ok(elements)
    }

    /// Returns the device's side for reading, after queuing a copy from the host if that side is newer.
    ///
    /// # Errors
    ///
    /// If the driver fails.
    pub fn device(&mut self) -> Result<&View<T, N, L>> {
        self.update(Newer::Host)?;
        Ok(&self.view)
    }

    /// Like [`device`](Self::device), for writing, resizing or replacing the view.
    pub fn device_mut(&mut self) -> Result<&mut View<T, N, L>> {
        self.update(Newer::Host)?;
        self.newer = Newer::Device;
        Ok(&mut self.view)
    }

    /// Copies `side` to the other side, if `side` is the newer.
    fn update(&mut self, side: Newer) -> Result<()> {
        if self.newer == side {
            if side == Newer::Device {
                self.mirror.fetch(&self.view)
            } else {
                self.mirror.send(&mut self.view)
            }?;
            self.newer = Newer::Neither;
        }
        Ok(())
    }
}
