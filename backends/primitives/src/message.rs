//! The message of a panic on a GPU, which the failing thread records and the host completes.
//!
//! Formatting a number takes kilobytes of stack and many registers, which a kernel would pay for even if it never
//! panics. So the device compiler replaces each formatter of a number by [`record_number`], and the host formats it.

use std::fmt::{self, Alignment, Display, Formatter, Write};

use crate::simt;

/// Marks the position of each number in the text.
const PLACEHOLDER: &str = "\x1a";

/// The formatting traits, in the order in which [`kind`] numbers them.
pub const TRAITS: [&str; 8] =
    ["Display", "Debug", "LowerExp", "UpperExp", "LowerHex", "UpperHex", "Octal", "Binary"];

macro_rules! numbers {
    ($($T:ident $traits:tt)*) => {
        /// The types of numbers and their sizes, in the order in which [`kind`] numbers them.
        pub const TYPES: &[(&str, usize)] = &[$((stringify!($T), size_of::<$T>())),*];

        /// Calls the formatter that `kind` names.
        fn format_bits(kind: u32, bits: u128, f: &mut Formatter<'_>) -> fmt::Result {
            let (bytes, name) = (bits.to_le_bytes(), TRAITS[(kind >> 8 & 0xFF) as usize]);
            match TYPES[(kind >> 16) as usize].0 {
                $(stringify!($T) => {
                    let value = $T::from_le_bytes(*bytes.first_chunk().expect("no number is wider"));
                    numbers!(@$traits name, value, f)
                })*
                _ => Err(fmt::Error),
            }
        }
    };
    (@integer $($rest:tt)*) => { numbers!(@[Debug LowerExp UpperExp LowerHex UpperHex Octal Binary] $($rest)*) };
    (@float $($rest:tt)*) => { numbers!(@[Debug LowerExp UpperExp] $($rest)*) };
    (@[$($Trait:ident)*] $name:ident, $value:ident, $f:ident) => {
        match $name {
            $(stringify!($Trait) => fmt::$Trait::fmt(&$value, $f),)*
            _ => Display::fmt(&$value, $f),
        }
    };
}

numbers! {
    u8 integer u16 integer u32 integer u64 integer u128 integer usize integer
    i8 integer i16 integer i32 integer i64 integer i128 integer isize integer
    f32 float f64 float
}

/// Encodes a number type and a formatting trait for [`record_number`]. None if the type is not a primitive number.
pub fn kind(type_name: &str, trait_name: &str) -> Option<u32> {
    let number = TYPES.iter().position(|(name, _)| *name == type_name)?;
    let formatter = TRAITS.iter().position(|name| *name == trait_name)?;
    Some((number << 16 | formatter << 8 | TYPES[number].1) as u32)
}

/// Text of a bounded length.
#[repr(C)]
pub(crate) struct Text<const N: usize> {
    /// The full length of the text, including the bytes that did not fit.
    len: usize,
    bytes: [u8; N],
}

impl<const N: usize> Text<N> {
    #[inline(always)]
    pub(crate) fn set(&mut self, text: &str) {
        self.len = 0;
        self.push(text);
    }

    #[inline(always)]
    fn push(&mut self, text: &str) {
        let start = self.len;
        self.len = start.wrapping_add(text.len());
        for (to, from) in self.bytes.get_mut(start..).unwrap_or_default().iter_mut().zip(text.bytes()) {
            *to = from;
        }
    }

    fn kept(&self) -> &[u8] {
        &self.bytes[..self.len.min(N)]
    }

    pub(crate) fn get(&self) -> String {
        String::from_utf8_lossy(self.kept()).into_owned()
    }
}

/// The options of a placeholder such as `{:+8.3}`. All bits are valid.
#[derive(Clone, Copy)]
#[repr(C)]
struct Options {
    fill: u32,
    width: u16,
    /// One more than the precision, or zero.
    precision: u32,
    /// Bits for `+`, `#` and `0`, and then two for the alignment.
    flags: u8,
}

/// A number that the host is to format.
#[derive(Clone, Copy)]
#[repr(C)]
struct Number {
    bits: u128,
    kind: u32,
    /// The position of the number's placeholder in the text.
    offset: u32,
    options: Options,
}

impl Display for Number {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let Options { fill, width, precision, flags } = self.options;
        let (value, width) = (fmt::from_fn(|f| format_bits(self.kind, self.bits, f)), usize::from(width));
        let zeros = if flags & 4 == 0 { 0 } else { width };
        let text = match (flags & 3, (precision as usize).checked_sub(1)) {
            (0, None) => format!("{value:0zeros$}"),
            (1, None) => format!("{value:+0zeros$}"),
            (2, None) => format!("{value:#0zeros$}"),
            (_, None) => format!("{value:+#0zeros$}"),
            (0, Some(digits)) => format!("{value:0zeros$.digits$}"),
            (1, Some(digits)) => format!("{value:+0zeros$.digits$}"),
            (2, Some(digits)) => format!("{value:#0zeros$.digits$}"),
            (_, Some(digits)) => format!("{value:+#0zeros$.digits$}"),
        };
        let gap = width.saturating_sub(text.len());
        let before = [gap, 0, gap / 2][usize::from(flags >> 3)];
        let fill = char::from_u32(fill).unwrap_or(' ').to_string();
        write!(out, "{}{text}{}", fill.repeat(before), fill.repeat(gap - before))
    }
}

/// A message, in memory that the host can read. All zeros are an empty message.
#[repr(C)]
pub(crate) struct Message {
    text: Text<4096>,
    count: usize,
    numbers: [Number; 256],
}

impl Message {
    #[inline(always)]
    pub(crate) fn set(&mut self, text: &str) {
        self.count = 0;
        self.text.set(text);
    }

    pub(crate) fn get(&self) -> String {
        let (mut message, mut done, mut kept) = (String::new(), 0, self.text.kept());
        for number in &self.numbers[..self.count] {
            message += &String::from_utf8_lossy(&kept[done..number.offset as usize]);
            message += &number.to_string();
            done = number.offset as usize + PLACEHOLDER.len();
        }
        if self.count == self.numbers.len() {
            // Any further placeholder has no number.
            kept = &kept[..done];
        }
        message += &String::from_utf8_lossy(&kept[done..]);
        match self.text.len - kept.len() {
            0 => message,
            lost => format!("{message}… (at least {lost} more bytes did not fit)"),
        }
    }
}

/// Adds text to a message.
///
/// # Safety
///
/// `message` is valid, the caller is the one thread that describes the fault, and the text is a `str`.
#[cold]
#[inline(never)]
pub(crate) unsafe extern "C" fn append_text(message: *mut Message, start: *const u8, len: usize) {
    // SAFETY: only this thread accesses the message, and `start` and `len` are those of a `str`.
    unsafe { (*message).text.push(std::str::from_utf8_unchecked(std::slice::from_raw_parts(start, len))) }
}

/// Stores the number for the placeholder at the end of a message.
///
/// # Safety
///
/// `message` is valid, and the caller is the one thread that describes the fault.
#[cold]
#[inline(never)]
pub(crate) unsafe extern "C" fn append_number(
    message: *mut Message,
    kind: u32,
    low: u64,
    high: u64,
    format: u64,
    fill: u32,
) {
    // SAFETY: the message is valid, and only this thread accesses it.
    let Message { text, count, numbers } = unsafe { &mut *message };
    let offset = text.len.wrapping_sub(1);
    let is_new = numbers.get(count.wrapping_sub(1)).is_none_or(|last| (last.offset as usize) < offset);
    if let (true, Some(number)) =
        (is_new && text.bytes.get(offset) == PLACEHOLDER.as_bytes().first(), numbers.get_mut(*count))
    {
        let options = Options {
            fill,
            width: format as u16,
            precision: (format >> 32) as u32,
            flags: (format >> 16) as u8,
        };
        *number =
            Number { bits: u128::from(high) << 64 | u128::from(low), kind, offset: offset as u32, options };
        *count += 1;
    }
}

#[inline(always)]
fn own_message() -> *mut Message {
    // SAFETY: the status and its report outlive the launch.
    unsafe { &raw mut (*(*simt::status()).links.report).message }
}

/// Writes to the message of the running launch. Only the thread that describes the fault may use a `Recorder`.
pub(crate) struct Recorder;

impl Write for Recorder {
    #[inline(always)]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        // SAFETY: this thread describes the fault.
        unsafe { append_text(own_message(), text.as_ptr(), text.len()) };
        Ok(())
    }
}

/// Replaces the `fmt` of a number, while a panic's message is formatted.
///
/// # Safety
///
/// The caller is the thread that describes the fault, and `value` addresses a number of this [`kind`].
#[inline(never)]
pub unsafe fn record_number(value: *const u8, f: &mut Formatter<'_>, kind: u32) -> fmt::Result {
    // The placeholder goes through the formatter, which may have to indent it.
    f.write_str(PLACEHOLDER)?;
    // SAFETY: this thread describes the fault, and `value` addresses a number of this kind.
    unsafe { store_number(own_message(), value, f, kind) };
    Ok(())
}

/// Ends a message whose rest a GPU cannot format, and ends the thread.
#[inline(never)]
pub fn record_unknown() -> ! {
    _ = Recorder.write_str("…");
    simt::halt()
}

/// Stores the number at `value` in `message`, with the options of `f`.
///
/// # Safety
///
/// As for [`record_number`].
#[inline(always)]
unsafe fn store_number(message: *mut Message, value: *const u8, f: &Formatter<'_>, kind: u32) {
    // SAFETY: `value` addresses a number of this kind, and the low byte of the kind is the number's size.
    let bits: u128 = unsafe {
        match kind as u8 {
            1 => value.read().into(),
            2 => value.cast::<u16>().read().into(),
            4 => value.cast::<u32>().read().into(),
            8 => value.cast::<u64>().read().into(),
            _ => value.cast::<u128>().read(),
        }
    };
    let alignment = match f.align() {
        None | Some(Alignment::Right) => 0,
        Some(Alignment::Left) => 1,
        Some(Alignment::Center) => 2,
    };
    let flags = [f.sign_plus(), f.alternate(), f.sign_aware_zero_pad()].map(u64::from);
    let flags = flags[0] | flags[1] << 1 | flags[2] << 2 | alignment << 3;
    let (width, precision) = (f.width().unwrap_or(0), f.precision().map_or(0, |digits| digits + 1));
    let format = width as u64 | flags << 16 | (precision as u64) << 32;
    // SAFETY: this thread describes the fault, so it has the message to itself.
    unsafe { append_number(message, kind, bits as u64, (bits >> 64) as u64, format, f.fill().into()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Formats as the device compiler has a GPU do it.
    struct Deferred<T>(*mut Message, T);

    macro_rules! deferred {
        ($($Trait:ident)*) => {$(
            impl<T> fmt::$Trait for Deferred<T> {
                fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                    let kind = kind(std::any::type_name::<T>(), stringify!($Trait)).unwrap();
                    f.write_str(PLACEHOLDER)?;
                    // SAFETY: the message is the test's own, and the kind is the value's.
                    unsafe { store_number(self.0, (&raw const self.1).cast(), f, kind) };
                    Ok(())
                }
            }
        )*};
    }

    deferred!(Display Debug LowerExp UpperExp LowerHex UpperHex Octal Binary);

    fn recorded(write: impl FnOnce(&mut dyn Write, *mut Message) -> fmt::Result) -> String {
        struct Sink(*mut Message);
        impl Write for Sink {
            fn write_str(&mut self, text: &str) -> fmt::Result {
                // SAFETY: the message is the test's own.
                unsafe { append_text(self.0, text.as_ptr(), text.len()) };
                Ok(())
            }
        }

        // SAFETY: zeros are an empty message.
        let mut message: Message = unsafe { std::mem::zeroed() };
        let at = &raw mut message;
        write(&mut Sink(at), at).unwrap();
        message.get()
    }

    #[test]
    fn the_host_formats_a_recorded_number_as_std_does() {
        macro_rules! check {
            ($format:literal: $($value:expr),*) => {$(
                let found = recorded(|out, at| write!(out, $format, Deferred(at, $value)));
                assert_eq!(found, format!($format, $value));
            )*};
        }
        check!("a {0} b {0:?} {0:+} {0:7} {0:<7}| {0:*^8} {0:+09} {0:e} {0:>10.1E}": -12_i8, u64::MAX, i128::MIN, 7_usize);
        check!("{0:x} {0:#X} {0:#010b} {0:é>6o}": -3_i16, 200_u8);
        check!("{0} {0:?} {0:.3} {0:+08.2} {0:<12.0e}| {0:06}": -1.5_f32, 1e21_f64, 3.0_f64, f64::NAN, f32::INFINITY);
    }

    #[test]
    fn a_message_says_how_much_did_not_fit() {
        let long = recorded(|out, _| out.write_str(&"x".repeat(5000)));
        assert_eq!(long, "x".repeat(4096) + "… (at least 904 more bytes did not fit)");
        let many = recorded(|out, at| (0..300).try_for_each(|_| write!(out, "{},", Deferred(at, 1_u8))));
        assert_eq!(many, "1,".repeat(255) + "1… (at least 89 more bytes did not fit)");
    }
}
