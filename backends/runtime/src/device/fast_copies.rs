//! Chooses among the copies of a kernel.
//!
//! The first launch of a *shape*, which is a grid and the values of the parameters that bounds checks depend on, runs the
//! checked code. Later launches of that shape run the [`FastCopy`], which lacks those checks. The host need not wait for
//! the first launch: if that faults, the later ones in its fault domain exit at once, and the recovery ends all proofs.
//!
//! The first shapes of a kernel get *specialised* copies, with their extents and strides as constants. The driver compiles
//! those on the launching thread, if possible at a shape's first launch, so that the later ones all take the same time. A
//! thread in the background would gain nothing, since launches wait while the driver loads a module.

use std::collections::BTreeMap;
use std::mem::MaybeUninit;

use einkorn_primitives::bundle::Field;
use einkorn_primitives::tuning::gpu::{FAST_COPY_THREADS, LONG_FAST_COPY_THREADS, REMEMBERED_SHAPES};

use super::driver::{Call, Code, Driver, Function, Variant};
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
    /// For tests: launches of any size go through all copies in turn, and a copy that does not load is an error.
    Always,
}

/// A fault domain, by the address of its status, and the number of recoveries of its device so far.
pub(super) type Witness = (usize, u64);

/// What a queue knows of the launches of its kernels.
#[derive(Default)]
pub(super) struct FastCopies {
    policy: Policy,
    /// By the function, its block size and its shared memory.
    kernels: BTreeMap<(Code, u32, usize), Kernel>,
    /// The shape of the latest launch. It is kept so that a launch does not allocate.
    key: Vec<u64>,
}

#[derive(Default)]
struct Kernel {
    /// The fields of the parameters, by their roles.
    required: Vec<Field>,
    proofs: Vec<Field>,
    constants: Vec<Field>,
    /// The copy without constants. It is `None` until it is wanted, and `Some(None)` if it cannot be had.
    general: Option<Option<Function>>,
    shapes: Vec<Shape>,
    /// The position of each shape.
    numbers: BTreeMap<Vec<u64>, usize>,
    /// Whether the latest launch was the first of its shape. A kernel whose shapes keep changing is not specialised.
    is_changing: bool,
}

#[derive(Default)]
pub(super) struct Shape {
    /// Where a launch of this shape has been queued.
    witness: Option<Witness>,
    launches: u32,
    /// The values that the specialised copy has for each [`Field::CONSTANT`].
    constants: Vec<Option<u64>>,
    /// Like [`Kernel::general`].
    specialised: Option<Option<Function>>,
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
    /// `driver` has loaded the call's function, and the call points to its parameters.
    #[inline]
    pub(super) unsafe fn choose(&mut self, driver: &dyn Driver, call: &Call) -> Result<Option<Choice<'_>>> {
        if !self.is_worthwhile(call) {
            return Ok(None);
        }
        // SAFETY: the caller has promised the same.
        unsafe { self.try_look_up(driver, call) }
    }

    /// The fastest function for a call of a graph. It may run only once the caller has proven the call's shape.
    ///
    /// # Safety
    ///
    /// As for [`choose`](Self::choose).
    pub(super) unsafe fn for_graph(&mut self, driver: &dyn Driver, call: &Call) -> Result<Function> {
        // The host does not hold up a graph, so the overlap speeds up even the smallest kernels.
        if !self.is_worthwhile(call) && !driver.overlaps_launches() {
            return Ok(call.function);
        }
        // SAFETY: the caller has promised the same.
        let mut choose =
            || Result::Ok(unsafe { self.try_look_up(driver, call) }?.and_then(|choice| choice.fast));
        // A shape may get its copy only when it comes again.
        let first = choose()?;
        Ok(if first.is_some() { first } else { choose()? }.unwrap_or(call.function))
    }

    /// Whether a launch is large enough to gain from fewer instructions.
    #[inline]
    fn is_worthwhile(&self, call: &Call) -> bool {
        let least = if call.function.is_long { LONG_FAST_COPY_THREADS } else { FAST_COPY_THREADS };
        u64::from(call.blocks) * u64::from(call.threads) >= least || self.policy == Policy::Always
    }

    /// # Safety
    ///
    /// As for [`choose`](Self::choose).
    #[inline]
    unsafe fn try_look_up(&mut self, driver: &dyn Driver, call: &Call) -> Result<Option<Choice<'_>>> {
        let policy = self.policy;
        if !call.function.has_fast_copy || policy == Policy::Never {
            return Ok(None);
        }
        // SAFETY: the caller has promised the same.
        match unsafe { self.look_up(driver, call) } {
            // The checked code can still run.
            Err(cause) if policy != Policy::Always || cause.kind() == ErrorKind::OutOfMemory => Ok(None),
            outcome => outcome,
        }
    }

    /// # Safety
    ///
    /// As for [`choose`](Self::choose).
    unsafe fn look_up(&mut self, driver: &dyn Driver, call: &Call) -> Result<Option<Choice<'_>>> {
        let specialises = self.policy != Policy::Checks && self.is_worthwhile(call);
        let Kernel { required, proofs, constants, general, shapes, numbers, is_changing } =
            self.kernels.entry((call.function.code, call.threads, call.shared_bytes)).or_insert_with(|| {
                let with = |is_role: fn(u8) -> bool| {
                    driver
                        .fast_fields(call.kernel, call.threads)
                        .iter()
                        .copied()
                        .filter(|field| is_role(field.role))
                        .collect()
                };
                Kernel {
                    required: with(|role| role > Field::CONSTANT),
                    proofs: with(|role| role == Field::PROOF),
                    constants: with(|role| role == Field::CONSTANT),
                    ..Kernel::default()
                }
            });
        // SAFETY: the compiler has found the fields in this kernel's parameters.
        let value = |field: &Field| unsafe { read(call, *field) };
        if !required.iter().all(|field| field.allows(value(field))) {
            return Ok(None);
        }
        self.key.clear();
        self.key.push(call.blocks.into());
        self.key.extend(proofs.iter().map(value));
        let number = numbers.get(&self.key).copied().unwrap_or_else(|| {
            if shapes.len() == REMEMBERED_SHAPES {
                (*numbers, *shapes) = Default::default();
            }
            numbers.insert(self.key.clone(), shapes.len());
            shapes.push(Shape::default());
            shapes.len() - 1
        });
        let shape = &mut shapes[number];

        shape.launches = shape.launches.saturating_add(1);
        let was_changing = std::mem::replace(is_changing, shape.launches == 1);

        if shape.specialised.is_none() && specialises && !(was_changing && *is_changing) {
            // Any other capture may be a counter or a seed, which changes with each launch.
            let is_steady = |field: &Field| {
                field.parameter == 0 || proofs.contains(&Field { role: Field::PROOF, ..*field })
            };
            shape.constants = constants.iter().map(|field| is_steady(field).then(|| value(field))).collect();
            shape.specialised = Some(None);
            shape.specialised = Some(load(driver, call, Some(shape.constants.clone()))?);
        }
        let constants_hold = shape
            .constants
            .iter()
            .zip(constants.iter())
            .all(|(constant, field)| constant.is_none_or(|constant| constant == value(field)));
        let tests_general = self.policy == Policy::Always && shape.launches == 2;
        let mut fast = shape.specialised.flatten().filter(|_| constants_hold && !tests_general);
        if fast.is_none() && shape.launches > 1 {
            if general.is_none() {
                *general = Some(None);
                *general = Some(load(driver, call, None)?);
            }
            fast = general.flatten();
        }
        Ok(Some(Choice { shape, fast }))
    }
}

/// Loads a fast copy for this call's blocks. Returns `None` if there is none, or it needs too many registers for them.
#[cold]
fn load(driver: &dyn Driver, call: &Call, constants: Option<Vec<Option<u64>>>) -> Result<Option<Function>> {
    let Some(function) = driver.load_fast_copy(call.kernel, Variant { threads: call.threads, constants })?
    else {
        return Ok(None);
    };
    // SAFETY: the driver has just loaded the function.
    Ok((unsafe { driver.resident_blocks(function, call.threads, call.shared_bytes) }? > 0)
        .then_some(function))
}

/// # Safety
///
/// The field lies in the parameters that the call points to.
#[inline]
unsafe fn read(call: &Call, Field { parameter, offset, bytes, .. }: Field) -> u64 {
    /// Padding is frozen. A wider load than store would stall, and a launch reads dozens of fields.
    #[inline(always)]
    unsafe fn as_word<W: Into<u64>>(at: *const u8) -> u64 {
        // SAFETY: the bytes lie in the field, and any are valid for an integer.
        unsafe {
            let mut word = at.cast::<MaybeUninit<W>>().read_unaligned();
            einkorn_primitives::memory::freeze_bytes(&mut word);
            word.assume_init().into()
        }
    }
    // SAFETY: the field has so many bytes, and at most eight.
    unsafe {
        let at = if parameter == 0 { call.args } else { call.captures }.add(offset.into());
        match bytes {
            8 => as_word::<u64>(at),
            4 => as_word::<u32>(at),
            _ => (0..bytes.into()).rev().fold(0, |value, byte| value << 8 | as_word::<u8>(at.add(byte))),
        }
    }
}
