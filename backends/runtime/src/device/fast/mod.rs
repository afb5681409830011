//! Chooses among the copies of a kernel.
//!
//! The first launch of a *shape*, which is a grid and the values of the parameters that bounds checks depend on, runs the
//! checked code. Later launches of that shape run the [`FastCopy`], which lacks those checks. The host need not wait for
//! the first launch: if that faults, the later ones in its fault domain exit at once, and the recovery ends all proofs.
//!
//! A shape that keeps coming gets a *specialised* copy, with its integer parameters as constants. A thread compiles that
//! in the background. All copies compute the same bits, so it does not matter when it is ready.

mod background;

use std::collections::BTreeMap;
use std::mem::MaybeUninit;
use std::sync::{Arc, OnceLock};

pub(super) use background::finish_compiling;
use einkorn_primitives::bundle::{FastCopy, Field};
use einkorn_primitives::tuning::gpu::{FAST_COPY_THREADS, REMEMBERED_SHAPES, SPECIALISE_AFTER_LAUNCHES};

use super::driver::{Call, Code, Function, Variant};
use super::state::Device;
use crate::launcher::variable;
use crate::{ErrorKind, Result};

/// The value of `EINKORN_SPECIALISE`.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
enum Policy {
    Never,
    /// Fast copies, but none that is specialised.
    Checks,
    #[default]
    Automatic,
    /// For launches of any size, without a thread in the background, and with errors returned. This is for tests.
    Always,
}

/// A fault domain, by the address of its status, and the number of recoveries of its device so far.
pub(super) type Witness = (usize, u64);

/// What a queue knows of the launches of its kernels.
#[derive(Default)]
pub(super) struct FastCopies {
    policy: Policy,
    /// By the function and its block size. `None` for a kernel that has no fast copy, or whose copy does not load.
    kernels: BTreeMap<(Code, u32), Option<Kernel>>,
    /// The shape of the latest launch. It is kept so that a launch does not allocate.
    key: Vec<u64>,
}

struct Kernel {
    fields: &'static [Field],
    function: Function,
    shapes: BTreeMap<Vec<u64>, Shape>,
}

#[derive(Default)]
pub(super) struct Shape {
    /// Where a launch of this shape has been queued.
    witness: Option<Witness>,
    launches: u32,
    /// Whether the fast copy has few enough registers for the shape's blocks.
    fits: bool,
    /// For each [`Field::CONSTANT`], its value if that was the same in the first launches.
    constants: Vec<Option<u64>>,
    specialised: Arc<OnceLock<Function>>,
}

/// A launch that may use a faster function.
pub(super) struct Choice<'a> {
    shape: &'a mut Shape,
    fast: Option<Function>,
}

impl Choice<'_> {
    /// Calls `launch` with the faster function, if the shape has been proven for `witness`.
    #[inline]
    pub(super) fn launch(
        self,
        witness: Witness,
        launch: impl FnOnce(Option<Function>) -> Result<()>,
    ) -> Result<()> {
        launch(self.fast.filter(|_| self.shape.witness == Some(witness)))?;
        self.shape.witness = Some(witness);
        Ok(())
    }
}

impl FastCopies {
    pub(super) fn from_env() -> Result<Self> {
        let policy = match variable("EINKORN_SPECIALISE").as_deref() {
            None | Some("1") => Policy::Automatic,
            Some("0") => Policy::Never,
            Some("checks") => Policy::Checks,
            Some("always") => Policy::Always,
            Some(text) => {
                return Err(err!(
                    InvalidName,
                    "EINKORN_SPECIALISE: expected 0, 1, `checks` or `always`, not {text:?}"
                ));
            }
        };
        Ok(Self { policy, ..Self::default() })
    }

    /// Notes a launch, and finds the fastest function that it could use.
    ///
    /// # Safety
    ///
    /// The device's driver has loaded the call's function, and the call points to its parameters.
    #[inline]
    pub(super) unsafe fn choose(&mut self, device: &Arc<Device>, call: &Call) -> Result<Option<Choice<'_>>> {
        let is_large = u64::from(call.blocks) * u64::from(call.threads) >= FAST_COPY_THREADS;
        if !call.function.has_fast_copy
            || self.policy == Policy::Never
            || !is_large && self.policy != Policy::Always
        {
            return Ok(None);
        }
        let policy = self.policy;
        // SAFETY: the caller has promised the same.
        match unsafe { self.look_up(device, call) } {
            // The checked code can still run.
            Err(cause) if policy != Policy::Always || cause.kind() == ErrorKind::OutOfMemory => Ok(None),
            outcome => outcome,
        }
    }

    /// # Safety
    ///
    /// As for [`choose`](Self::choose).
    unsafe fn look_up(&mut self, device: &Arc<Device>, call: &Call) -> Result<Option<Choice<'_>>> {
        let id = (call.function.code, call.threads);
        if !self.kernels.contains_key(&id) {
            self.kernels.insert(id, None);
            let loaded = device
                .driver
                .load_fast_copy(call.kernel, Variant { threads: call.threads, constants: None })?;
            let kernel = loaded.map(|(function, FastCopy { fields, .. })| Kernel {
                fields,
                function,
                shapes: BTreeMap::new(),
            });
            self.kernels.insert(id, kernel);
        }
        let Some(Some(Kernel { fields, function, shapes })) = self.kernels.get_mut(&id) else {
            return Ok(None);
        };
        let values = |role| {
            // SAFETY: the compiler has found the fields in this kernel's parameters.
            fields.iter().filter(move |field| field.role == role).map(|&field| unsafe { read(call, field) })
        };
        if [8, 16].into_iter().any(|align| values(align).any(|address| address % u64::from(align) != 0)) {
            return Ok(None);
        }
        self.key.clear();
        self.key.extend([call.blocks.into(), call.shared_bytes as u64]);
        self.key.extend(values(Field::PROOF));
        if !shapes.contains_key(&self.key) {
            if shapes.len() == REMEMBERED_SHAPES {
                shapes.clear();
            }
            shapes.insert(self.key.clone(), Shape::default());
        }
        let shape = shapes.get_mut(&self.key).expect("it has just been inserted");

        shape.launches = shape.launches.saturating_add(1);
        let last = if self.policy == Policy::Always { 3 } else { SPECIALISE_AFTER_LAUNCHES };
        if shape.launches == 1 {
            shape.constants.extend(values(Field::CONSTANT).map(Some));
        } else if shape.launches <= last {
            let known = shape.constants.iter_mut().zip(values(Field::CONSTANT));
            known.for_each(|(constant, value)| _ = constant.take_if(|constant| *constant != value));
        }
        if shape.launches == 2 {
            // SAFETY: the driver has loaded the function.
            shape.fits =
                unsafe { device.driver.resident_blocks(*function, call.threads, call.shared_bytes) }? > 0;
        }
        if shape.launches == last && self.policy != Policy::Checks {
            let work = specialise(device.clone(), call, shape);
            if self.policy == Policy::Always { work()? } else { background::compile(move || _ = work()) }
        }
        let still_holds = |_: &_| {
            shape
                .constants
                .iter()
                .zip(values(Field::CONSTANT))
                .all(|(constant, value)| constant.is_none_or(|constant| constant == value))
        };
        let fast = shape.specialised.get().filter(still_holds).copied().or(shape.fits.then_some(*function));
        Ok(Some(Choice { shape, fast }))
    }
}

/// Returns the work of compiling a shape's specialised copy.
fn specialise(device: Arc<Device>, call: &Call, shape: &Shape) -> impl FnOnce() -> Result<()> + Send + use<> {
    let (Call { kernel, threads, shared_bytes, .. }, place) = (*call, shape.specialised.clone());
    let variant = Variant { threads, constants: Some(shape.constants.clone()) };
    move || {
        if let Some((function, _)) = device.driver.load_fast_copy(kernel, variant)?
            // SAFETY: the driver has just loaded the function.
            && unsafe { device.driver.resident_blocks(function, threads, shared_bytes) }? > 0
        {
            place.get_or_init(|| function);
        }
        Ok(())
    }
}

/// # Safety
///
/// The field lies in the parameters that the call points to.
#[inline]
unsafe fn read(call: &Call, Field { parameter, offset, bytes, .. }: Field) -> u64 {
    let (start, mut value) =
        (if parameter == 0 { call.args } else { call.captures }, MaybeUninit::new(0_u64));
    // SAFETY: the field has at most eight bytes. Some may be padding, but the assembly counts as having written them.
    unsafe {
        match bytes {
            8 => value = start.add(offset.into()).cast::<MaybeUninit<u64>>().read_unaligned(),
            _ => value
                .as_mut_ptr()
                .cast::<u8>()
                .copy_from_nonoverlapping(start.add(offset.into()), bytes.into()),
        }
        std::arch::asm!("/* {} */", in(reg) value.as_mut_ptr(), options(nostack, preserves_flags));
        value.assume_init()
    }
}
