//! DLPack 1, by which NumPy, PyTorch, JAX and CuPy exchange arrays without copying them.
//!
//! A tensor has one of two forms: the versioned one, or the older unversioned one, which is the only form that JAX
//! produces and accepts.

use std::ffi::c_void;
use std::fmt;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use einkorn_atomics::Element;
use einkorn_runtime::{Access, ExecutionSpace, Result, family, queue};

use super::Foreign;
use crate::extents::dense;
use crate::{Layout, Mapping, View, failure, invalid, mismatch};

const CPU: i32 = 1;
const CUDA: i32 = 2;
const CUDA_HOST: i32 = 3;
const ROCM: i32 = 10;
const ROCM_HOST: i32 = 11;

const READ_ONLY: u64 = 1;

/// `DLManagedTensorVersioned`.
#[repr(C)]
struct Managed {
    version: [u32; 2],
    context: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Self)>,
    flags: u64,
    array: Array,
}

/// `DLManagedTensor`.
#[repr(C)]
struct Unversioned {
    array: Array,
    context: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Self)>,
}

/// `DLTensor`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Array {
    data: *mut u8,
    /// The kind of memory, and the number of the device.
    device: [i32; 2],
    rank: i32,
    code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    /// Null stands for row-major.
    strides: *const i64,
    byte_offset: u64,
}

/// An element that DLPack has a name for: an integer, `bool`, a float, a half float or a complex number.
pub trait DataType: Element + Number {}

mod number {
    /// Public in a private module, so that [`DataType`](super::DataType) is sealed.
    pub trait Number {
        #[doc(hidden)]
        const CODE: u8;
    }
}

use number::Number;

macro_rules! data_types {
    ($($code:literal: $($T:ty),*;)*) => {$($(
        impl DataType for $T {}

        impl Number for $T {
            const CODE: u8 = $code;
        }
    )*)*};
}

data_types! {
    0: i8, i16, i32, i64, isize;
    1: u8, u16, u32, u64, usize;
    2: half::f16, f32, f64;
    4: half::bf16;
    5: num_complex::Complex32, num_complex::Complex64;
    6: bool;
}

/// An owned `DLManagedTensorVersioned`, which is what a Python capsule named `dltensor_versioned` holds.
pub struct Tensor(NonNull<Managed>);

// SAFETY: DLPack lets any thread call the deleter.
unsafe impl Send for Tensor {}

impl Drop for Tensor {
    fn drop(&mut self) {
        // SAFETY: the tensor is valid, and `self` is its only owner. Every DLPack version has the deleter at this
        // offset.
        unsafe { (*self.0.as_ptr()).deleter.inspect(|delete| delete(self.0.as_ptr())) };
    }
}

impl Tensor {
    /// Takes ownership of a tensor from its producer.
    ///
    /// # Errors
    ///
    /// If the tensor's major version is not 1. The tensor is then deleted.
    ///
    /// # Safety
    ///
    /// `managed` is a valid `DLManagedTensorVersioned`, which nothing else will delete. Its elements meet the
    /// requirements of [`Foreign::from_raw_parts`] for the space that imports it. For a GPU, that means giving the
    /// producer the space's stream.
    pub unsafe fn from_raw(managed: NonNull<c_void>) -> Result<Self> {
        let tensor = Self(managed.cast());
        // SAFETY: the tensor is valid, and every DLPack version starts with the version number.
        match unsafe { (*tensor.0.as_ptr()).version } {
            [1, _] => Ok(tensor),
            [major, minor] => {
                Err(invalid!("the tensor is of DLPack {major}.{minor}, and einkorn reads version 1"))
            }
        }
    }

    /// Hands the tensor to a consumer, which must call its deleter.
    pub fn into_raw(self) -> NonNull<c_void> {
        ManuallyDrop::new(self).0.cast()
    }

    /// Takes ownership of a `DLManagedTensor`, which is what a Python capsule named `dltensor` holds.
    ///
    /// The result is read-only, as in NumPy: this form cannot mark an array as immutable, and JAX's arrays are.
    ///
    /// # Safety
    ///
    /// As for [`from_raw`](Self::from_raw), with a `DLManagedTensor`.
    pub unsafe fn from_unversioned(managed: NonNull<c_void>) -> Self {
        unsafe extern "C" fn delete(wrapper: *mut Managed) {
            // SAFETY: the wrapper is the box that was leaked below, and owns the tensor in its context.
            unsafe {
                let inner = Box::from_raw(wrapper).context.cast::<Unversioned>();
                (*inner).deleter.inspect(|delete| delete(inner));
            }
        }
        // SAFETY: the caller ensures that `managed` is a valid `DLManagedTensor`.
        let array = unsafe { managed.cast::<Unversioned>().as_ref() }.array;
        let wrapper = Managed {
            version: [1, 0],
            context: managed.as_ptr(),
            deleter: Some(delete),
            flags: READ_ONLY,
            array,
        };
        Self(NonNull::from(Box::leak(Box::new(wrapper))))
    }

    /// Like [`into_raw`](Self::into_raw), as a `DLManagedTensor` for a Python capsule named `dltensor`.
    ///
    /// # Errors
    ///
    /// If the tensor is read-only, which the unversioned form cannot express. The tensor is then deleted.
    pub fn into_unversioned(self) -> Result<NonNull<c_void>> {
        unsafe extern "C" fn delete(wrapper: *mut Unversioned) {
            // SAFETY: the wrapper is the box that was leaked below, and owns the tensor in its context.
            drop(unsafe { Tensor(NonNull::new_unchecked(Box::from_raw(wrapper).context.cast())) });
        }
        let Managed { flags, array, .. } = *self.managed();
        if flags & READ_ONLY != 0 {
            return Err(invalid!("the tensor is read-only, which an unversioned tensor cannot say"));
        }
        let wrapper = Unversioned { array, context: self.into_raw().as_ptr(), deleter: Some(delete) };
        Ok(NonNull::from(Box::leak(Box::new(wrapper))).cast())
    }

    fn managed(&self) -> &Managed {
        // SAFETY: the tensor is valid, and every constructor ensures that its major version is 1.
        unsafe { self.0.as_ref() }
    }

    /// Returns the tensor's `DLDeviceType` and device number, as Python's `__dlpack_device__` does.
    pub fn device(&self) -> (i32, i32) {
        self.managed().array.device.into()
    }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tensor").field("device", &self.device()).finish_non_exhaustive()
    }
}

/// Returns the name of the back end that can use a tensor on this [device](Tensor::device), such as `threads` or
/// `cuda:1`.
///
/// # Errors
///
/// If no back end can use that device's memory.
pub fn backend_of((kind, number): (i32, i32)) -> Result<String> {
    match kind {
        CPU | CUDA_HOST | ROCM_HOST => Ok("threads".to_owned()),
        CUDA => Ok(format!("cuda:{number}")),
        ROCM => Ok(format!("hip:{number}")),
        _ => Err(failure!(WrongSpace, "no back end has the memory of DLPack's device type {kind}")),
    }
}

fn type_name(code: u8, bits: impl fmt::Display) -> String {
    let kinds = ["int", "uint", "float", "handle", "bfloat", "complex", "bool"];
    kinds.get(usize::from(code)).map_or(format!("type {code} of {bits} bits"), |kind| format!("{kind}{bits}"))
}

impl<T: DataType, const N: usize, L: Layout> Foreign<T, N, L> {
    /// Imports the elements of `tensor`, which is deleted once einkorn's last use of them has ended.
    ///
    /// # Errors
    ///
    /// If the tensor has another element type or rank, is not in the memory of `space`, or has strides that do not suit
    /// the layout. [`LayoutStride`](crate::LayoutStride) accepts any strides.
    pub fn from_dlpack(space: &ExecutionSpace, tensor: Tensor) -> Result<Self> {
        let Managed { flags, array, .. } = *tensor.managed();
        let Array { data, rank, code, bits, lanes, shape, strides, byte_offset, .. } = array;
        if (code, usize::from(bits), lanes) != (T::CODE, 8 * size_of::<T>(), 1) {
            let (found, wanted) = (type_name(code, bits), type_name(T::CODE, 8 * size_of::<T>()));
            let vectors = if lanes == 1 { String::new() } else { format!(" in vectors of {lanes}") };
            return Err(invalid!("the tensor holds {found}{vectors}, and {wanted} is needed"));
        }
        if usize::try_from(rank) != Ok(N) {
            return Err(mismatch!("the tensor has rank {rank}, and rank {N} is needed"));
        }
        let home = backend_of(tensor.device())?;
        if home != if space.is_gpu() { space.name() } else { "threads" } {
            return Err(failure!(
                WrongSpace,
                "the tensor is in the memory of `{home}`, which {space} cannot use"
            ));
        }
        // SAFETY: a valid tensor of rank `N` has `N` extents.
        let extents = std::array::from_fn(|axis| unsafe { shape.add(axis).read() } as usize);
        // SAFETY: it also has `N` strides, and this closure is only called if their pointer is not null.
        let given = || std::array::from_fn(|axis| unsafe { strides.add(axis).read() } as isize);
        let strides = if strides.is_null() { dense(&extents, true) } else { given() };
        let start = data.wrapping_add(byte_offset as usize).cast();
        // SAFETY: `Tensor::from_raw` requires that the elements meet the requirements of `from_raw_parts`.
        let array = unsafe { Self::from_raw_parts(space, start, extents, strides, tensor) }?;
        Ok(Self { is_read_only: flags & READ_ONLY != 0, ..array })
    }
}

/// An exported tensor, together with everything that it points to.
#[repr(C)]
struct Exported<V, const N: usize> {
    managed: Managed,
    shape: [i64; N],
    strides: [i64; N],
    _view: V,
}

/// # Safety
///
/// `managed` is the first field of a leaked `Box<Exported<V, N>>`.
unsafe extern "C" fn delete<V, const N: usize>(managed: *mut Managed) {
    // SAFETY: `Exported` is `repr(C)`, so `managed` has the address of the leaked box.
    drop(unsafe { Box::from_raw(managed.cast::<Exported<V, N>>()) });
}

impl<T: DataType, const N: usize, L: Mapping> View<T, N, L> {
    /// Waits for the work on the view, and turns it into a tensor that any stream may use immediately.
    ///
    /// Deleting a tensor on a GPU waits for all streams of that GPU, since any of them may still use the tensor.
    ///
    /// # Errors
    ///
    /// If a panic left the view incomplete, or it is on OpenCL or the emulator.
    pub fn into_dlpack(self) -> Result<Tensor> {
        let device = match self.device().map(|space| family(space.name())) {
            None => [CPU, 0],
            Some(("cuda", number)) => [CUDA, number as i32],
            Some(("hip", number)) => [ROCM, number as i32],
            Some(_) => return Err(failure!(WrongSpace, "DLPack has no device for {self:?}")),
        };
        self.buffer().expect("a view owns a buffer").acquire(Access::Write)?;
        let array = Array {
            data: if self.is_empty() { std::ptr::null_mut() } else { self.map().start.cast() },
            device,
            rank: N as i32,
            code: T::CODE,
            bits: 8 * size_of::<T>() as u8,
            lanes: 1,
            shape: std::ptr::null(),
            strides: std::ptr::null(),
            byte_offset: 0,
        };
        let deleter = Some(delete::<ExportedView<T, N, L>, N> as unsafe extern "C" fn(_));
        let managed = Managed { version: [1, 0], context: std::ptr::null_mut(), deleter, flags: 0, array };
        let (shape, strides) = (self.extents().map(|n| n as i64), self.strides().map(|n| n as i64));
        let all = Box::into_raw(Box::new(Exported { managed, shape, strides, _view: ExportedView(self) }));
        // SAFETY: `all` is the box that was just leaked, so it is valid and not null. The deleter frees it.
        unsafe {
            (*all).managed.array.shape = (&raw const (*all).shape).cast();
            (*all).managed.array.strides = (&raw const (*all).strides).cast();
            Ok(Tensor(NonNull::new_unchecked(all.cast())))
        }
    }
}

/// A view that was exported. The consumer may delete the tensor while its own stream still uses the elements, so
/// dropping this waits for all streams.
struct ExportedView<T: Element, const N: usize, L: Mapping>(View<T, N, L>);

impl<T: Element, const N: usize, L: Mapping> Drop for ExportedView<T, N, L> {
    fn drop(&mut self) {
        if let Some(queue) = queue(self.0.space()) {
            queue.await_all_streams();
        }
    }
}
