//! What the OpenCL C of a kernel and the driver that launches it agree on.
//!
//! A kernel takes one struct of parameters, and its block's shared memory. Its source starts with a [`Header`] in comments.

use std::alloc::Layout;
use std::fmt;

use crate::kernel::Parameter;

/// The name of the target in a bundle, and in `--gpu`.
pub const TARGET: &str = "opencl";

/// What a kernel may need, and a device may lack. Each is a bit of [`Header::needs`].
pub mod need {
    /// Arithmetic in `f64`.
    pub const DOUBLE: u32 = 1;
    /// Atomics on eight bytes.
    pub const LONG_ATOMICS: u32 = 2;
    /// A fence that orders memory between blocks.
    pub const FENCES: u32 = 4;
    /// Arithmetic in `f32` that does not flush to zero.
    pub const SUBNORMALS: u32 = 8;
    /// Division and square root of `f32` that round correctly.
    pub const DIVISION: u32 = 16;

    /// Each of them, with its name for users.
    pub const ALL: [(u32, &str); 5] = [
        (DOUBLE, "`f64`"),
        (LONG_ATOMICS, "64-bit atomics"),
        (FENCES, "memory fences between blocks"),
        (SUBNORMALS, "subnormal numbers in `f32`"),
        (DIVISION, "correctly rounded division in `f32`"),
    ];
}

/// The start of a kernel's parameters: the address of the status, that of the kernel's constants, and the sequence number.
pub type Head = [u64; 3];

/// The layout of a kernel's parameters, and the offsets of the arguments and of the captures in them.
pub fn parameters(args: Parameter, captures: Parameter) -> (Layout, [usize; 2]) {
    let mut all = Layout::new::<Head>();
    let offsets = [args, captures].map(|Parameter { size, align }| {
        let (longer, offset) = Layout::from_size_align(size, align)
            .and_then(|part| all.extend(part))
            .expect("it is that of a type");
        all = longer;
        offset
    });
    (all.pad_to_align(), offsets)
}

/// What the driver must know to load a kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Header {
    /// The bits of [`need`].
    pub needs: u32,
    /// Whether a thread can fault.
    pub can_fault: bool,
    /// Whether a thread can wait for a lock. Such a kernel may be launched in parts. The global offset of the second dimension is then
    /// the number of blocks before the part, and that of the third is the number of blocks outside it.
    pub takes_locks: bool,
    /// The bytes of the local variables of the kernel's own function.
    pub local_bytes: u64,
    /// The kernel's constants, which the driver copies to global memory.
    pub constants: Vec<u8>,
    /// The offsets of the words among the constants to which the driver adds their address.
    pub pointers: Vec<usize>,
}

impl fmt::Display for Header {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { needs, can_fault, takes_locks, local_bytes, constants, pointers } = self;
        write!(
            f,
            "// needs: {needs}\n// can fault: {can_fault}\n// takes locks: {takes_locks}\n// local bytes: {local_bytes}\n// constants: "
        )?;
        constants.iter().try_for_each(|byte| write!(f, "{byte:02x}"))?;
        write!(f, "\n// pointers: ")?;
        pointers.iter().try_for_each(|offset| write!(f, "{offset},"))?;
        writeln!(f)
    }
}

impl Header {
    /// Splits a kernel's source into its header and the rest.
    pub fn parse(source: &str) -> Option<(Self, &str)> {
        let mut rest = source;
        let mut next = || {
            let line;
            (line, rest) = rest.split_once('\n')?;
            Some(line.split_once(": ")?.1)
        };
        let (needs, can_fault) = (next()?.parse().ok()?, next()?.parse().ok()?);
        let (takes_locks, local_bytes) = (next()?.parse().ok()?, next()?.parse().ok()?);
        let digits = next()?;
        let byte = |at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
        let constants = (0..digits.len()).step_by(2).map(byte).collect::<Option<_>>()?;
        let pointers =
            next()?.split_terminator(',').map(|offset| offset.parse().ok()).collect::<Option<_>>()?;
        Some((Self { needs, can_fault, takes_locks, local_bytes, constants, pointers }, rest))
    }
}
