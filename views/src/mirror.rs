//! The host's access to a view that may be on a GPU.

use einkorn_atomics::Element;
use einkorn_runtime::{Place, Result};

use crate::copy::are_beside;
use crate::extents::Spacing;
use crate::map::Map;
use crate::{Extents, LayoutRight, LayoutStride, Mapping, Read, Span, Uninit, View, Write, deep_copy};

/// Pinned host memory that stands in for a view on a GPU, and is reused while the extents stay the same.
///
/// A view in host memory is accessed in place, so on a CPU space a mirror allocates and copies nothing.
#[derive(Debug)]
pub struct Mirror<T: Element, const N: usize> {
    /// Its elements are valid after a [`fetch`](Self::fetch).
    staging: Option<View<T, N, LayoutStride>>,
}

impl<T: Element, const N: usize> Default for Mirror<T, N> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Element, const N: usize> Mirror<T, N> {
    /// A mirror that has no memory yet.
    pub const fn new() -> Self {
        Self { staging: None }
    }

    /// Waits for the kernels that write `view`, and shows its elements.
    ///
    /// # Errors
    ///
    /// As for [`Span::to_vec`].
    pub fn read<'a, L: Mapping>(&'a mut self, view: &'a Span<T, N, L>) -> Result<Read<'a, T, N, L::Int>> {
        self.fetch(view)?;
        self.show(view)
    }

    /// Lets `change` read and write the elements of `view`. The copy back is queued, and not waited for.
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

    /// Makes the memory a copy of `view`, unless the host has that.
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

    fn send<L: Mapping>(&self, view: &mut Span<T, N, L>) -> Result<()> {
        self.staging.as_ref().map_or(Ok(()), |staging| deep_copy(view, staging))
    }

    /// The elements that were fetched of `view`.
    fn show<'a, L: Mapping>(&'a self, view: &'a Span<T, N, L>) -> Result<Read<'a, T, N, L::Int>> {
        let Some(staging) = &self.staging else { return view.host() };
        // SAFETY: the host may read these elements for as long as the mirror is borrowed.
        staging.host().map(|_| unsafe { Read::new(indexed_like(staging, view)) })
    }

    fn show_mut<'a, L: Mapping>(
        &'a mut self,
        view: &'a mut Span<T, N, L>,
    ) -> Result<Write<'a, T, N, L::Int>> {
        let Some(staging) = &mut self.staging else { return view.host_mut() };
        staging.host_mut()?;
        // SAFETY: the host may write these elements for as long as the mirror is borrowed.
        Ok(unsafe { Write::new(indexed_like(staging, view)) })
    }
}

fn indexed_like<T: Element, const N: usize, L: Mapping>(
    staging: &Span<T, N, LayoutStride>,
    view: &Span<T, N, L>,
) -> Map<T, N, L::Int> {
    let Map { start, extents, strides, .. } = *staging.map();
    Map { start, extents, strides, origin: view.map().origin }
}

/// A view with a copy on the host. Asking for one side brings it up to date, and asking for it mutably marks it as
/// the newer, so there is no `sync` or `modify` to forget. On a CPU space, the two sides are one.
#[derive(Debug)]
pub struct DualView<T: Element, const N: usize, L: Mapping = LayoutRight> {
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

impl<T: Element, const N: usize, L: Mapping> DualView<T, N, L> {
    /// Takes `view` as the device's side. The host's is made when it is first asked for.
    pub fn new(view: View<T, N, L>) -> Self {
        Self { view, mirror: Mirror::new(), newer: Newer::Device }
    }

    /// The length of each axis.
    pub fn extents(&self) -> [usize; N] {
        self.view.extents()
    }

    /// The host's side, to read.
    ///
    /// # Errors
    ///
    /// As for [`Span::to_vec`].
    pub fn host(&mut self) -> Result<Read<'_, T, N, L::Int>> {
        self.update(Newer::Device)?;
        self.mirror.show(&self.view)
    }

    /// Like [`host`](Self::host), to write.
    pub fn host_mut(&mut self) -> Result<Write<'_, T, N, L::Int>> {
        self.update(Newer::Device)?;
        let elements = self.mirror.show_mut(&mut self.view)?;
        self.newer = Newer::Host;
        Ok(elements)
    }

    /// The device's side, to read.
    ///
    /// # Errors
    ///
    /// If the driver fails.
    pub fn device(&mut self) -> Result<&View<T, N, L>> {
        self.update(Newer::Host)?;
        Ok(&self.view)
    }

    /// Like [`device`](Self::device), to write, resize or replace.
    pub fn device_mut(&mut self) -> Result<&mut View<T, N, L>> {
        self.update(Newer::Host)?;
        self.newer = Newer::Device;
        Ok(&mut self.view)
    }

    /// Copies from `side` if that is the newer.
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
