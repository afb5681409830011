//! A Python module whose kernels work on the arrays of NumPy, PyTorch and JAX without copying them. `demo.py` uses it.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::ptr::NonNull;
use std::sync::{Mutex, PoisonError};

use einkorn::LayoutStride;
use einkorn::interop::dlpack::{Tensor, backend_of};
use einkorn::interop::{self, Foreign};
use einkorn::prelude::*;
use pyo3::exceptions::{PyBufferError, PyRuntimeError};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict};

/// The name of a capsule that holds a tensor, and that of one whose tensor has been taken.
const FRESH: &CStr = c"dltensor_versioned";
const USED: &CStr = c"used_dltensor_versioned";

/// The capsule names for an unversioned tensor, the only kind that JAX makes and takes.
const UNVERSIONED_FRESH: &CStr = c"dltensor";
const UNVERSIONED_USED: &CStr = c"used_dltensor";

/// Takes over the tensor of a capsule; none if it has none.
///
/// # Safety
///
/// `capsule` is a live capsule, and the thread is attached to Python.
unsafe fn take(capsule: *mut ffi::PyObject) -> Option<einkorn::Result<Tensor>> {
    // SAFETY: the capsule is live, and the thread is attached. A capsule's name says which form of tensor it holds, and
    // renaming the capsule takes ownership of the tensor.
    unsafe {
        let claim = |fresh: &CStr, used: &'static CStr| {
            (ffi::PyCapsule_IsValid(capsule, fresh.as_ptr()) == 1).then_some(())?;
            let managed = NonNull::new(ffi::PyCapsule_GetPointer(capsule, fresh.as_ptr()));
            ffi::PyCapsule_SetName(capsule, used.as_ptr());
            managed
        };
        let versioned = claim(FRESH, USED).map(|managed| Tensor::from_raw(managed));
        versioned.or_else(|| {
            claim(UNVERSIONED_FRESH, UNVERSIONED_USED).map(|managed| Ok(Tensor::from_unversioned(managed)))
        })
    }
}

fn raise(cause: einkorn::Error) -> PyErr {
    PyRuntimeError::new_err(cause.to_string())
}

/// Each back end is opened once.
fn space(name: &str) -> einkorn::Result<ExecutionSpace> {
    static SPACES: Mutex<BTreeMap<String, ExecutionSpace>> = Mutex::new(BTreeMap::new());
    let mut spaces = SPACES.lock().unwrap_or_else(PoisonError::into_inner);
    let known = spaces.get(name).cloned();
    known.map_or_else(
        || ExecutionSpace::open(name).inspect(|new| _ = spaces.insert(name.to_owned(), new.clone())),
        Ok,
    )
}

/// Borrows the memory of any array that speaks DLPack.
fn import(space: &ExecutionSpace, array: &Bound<'_, PyAny>) -> PyResult<Foreign<f64, 1, LayoutStride>> {
    let options = PyDict::new(array.py());
    options.set_item("max_version", (1, 0))?;
    options.set_item("copy", false)?;
    // The producer makes this stream wait for its own work.
    options.set_item("stream", interop::stream(space).map(|stream| stream.as_ptr().addr()))?;
    let capsule = array.call_method("__dlpack__", (), Some(&options))?.cast_into::<PyCapsule>()?;
    // SAFETY: it is a capsule.
    let tensor = unsafe { take(capsule.as_ptr()) }
        .ok_or_else(|| PyBufferError::new_err("the capsule holds no tensor"))?;
    tensor.and_then(|tensor| Foreign::from_dlpack(space, tensor)).map_err(raise)
}

fn space_of(array: &Bound<'_, PyAny>) -> PyResult<ExecutionSpace> {
    let device = array.call_method0("__dlpack_device__")?.extract()?;
    backend_of(device).and_then(|name| space(&name)).map_err(raise)
}

/// The sum of the squares of `x`, which may be immutable.
#[pyfunction]
fn sum_of_squares(x: &Bound<'_, PyAny>) -> PyResult<f64> {
    let space = space_of(x)?;
    let x = import(&space, x)?;
    space
        .parallel_reduce("sum of squares", 0..x.view().len(), x.view(), Sum, |i, x| x[i] * x[i])
        .map_err(raise)
}

/// Sets `y[i]` to `a * y[i] + i`, in place.
#[pyfunction]
fn scale_and_ramp(a: f64, y: &Bound<'_, PyAny>) -> PyResult<()> {
    let space = space_of(y)?;
    let mut y = import(&space, y)?;
    let launch = |y: einkorn::ViewMut<'_, f64, 1, LayoutStride>| {
        space.parallel_for("scale and ramp", 0..y.len(), y, move |i, y| *y = a * *y + i as f64)
    };
    y.view_mut().and_then(launch).and_then(|()| space.fence()).map_err(raise)
}

/// A result of einkorn, which the `from_dlpack` of NumPy, PyTorch or JAX takes over.
#[pyclass(frozen)]
struct Array {
    device: (i32, i32),
    tensor: Mutex<Option<Tensor>>,
}

/// Deletes the tensor of a capsule that nobody took.
unsafe extern "C" fn discard(capsule: *mut ffi::PyObject) {
    // SAFETY: Python passes the capsule.
    drop(unsafe { take(capsule) });
}

#[pymethods]
impl Array {
    fn __dlpack_device__(&self) -> (i32, i32) {
        self.device
    }

    /// The elements are complete, so the consumer's stream has nothing to wait for.
    #[pyo3(signature = (*, max_version = None, dl_device = None, **_others))]
    fn __dlpack__<'py>(
        &self,
        py: Python<'py>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(i32, i32)>,
        _others: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        if dl_device.is_some_and(|asked| asked != self.device) {
            return Err(PyBufferError::new_err("this array needs a consumer on its own device"));
        }
        let tensor = self.tensor.lock().unwrap_or_else(PoisonError::into_inner).take();
        let tensor =
            tensor.ok_or_else(|| PyBufferError::new_err("this array has been taken over already"))?;
        let (managed, name) = match max_version {
            Some((1.., _)) => (tensor.into_raw(), FRESH),
            _ => (tensor.into_unversioned().map_err(raise)?, UNVERSIONED_FRESH),
        };
        // SAFETY: the capsule owns the tensor, under the name that says so.
        unsafe { PyCapsule::new_with_pointer_and_destructor(py, managed, name, Some(discard)) }
    }
}

/// The first `n` squares, in the memory of a back end such as "threads" or "cuda".
#[pyfunction]
fn squares(n: usize, backend: &str) -> PyResult<Array> {
    let compute = |space: ExecutionSpace| {
        space
            .parallel_init("squares", 0..n, View::uninit(&space, [n])?, (), |i, ()| (i as f64).powi(2))?
            .into_dlpack()
    };
    let tensor = space(backend).and_then(compute).map_err(raise)?;
    Ok(Array { device: tensor.device(), tensor: Mutex::new(Some(tensor)) })
}

#[pymodule]
fn einkorn_demo(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(scale_and_ramp, module)?)?;
    module.add_function(wrap_pyfunction!(sum_of_squares, module)?)?;
    module.add_function(wrap_pyfunction!(squares, module)?)
}
