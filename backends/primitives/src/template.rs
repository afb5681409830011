//! Interprets the template of a `format_args!`, one piece of text or one placeholder at a time.
//!
//! `core::fmt::write` loops over a template and calls each formatter through a pointer, which no optimiser resolves.
//! For a panic's message, the device compiler replaces the loop by one call of [`write_piece`] for each of the
//! [`pieces`].
//!
//! The layouts here are private to `core`. The tests compare them with the toolchain's. If a toolchain changes them,
//! the compiler cannot resolve the calls, and cuts the message short.

use std::fmt::{self, Formatter, Write};

/// The first byte of a piece gives its kind. A value between `END` and `LONG_TEXT` is the length of a text that
/// follows.
const END: u8 = 0;
const LONG_TEXT: u8 = 0x80;
/// The low bits of a placeholder's first byte say which options follow, in the order below, and which options are given
/// as the index of an argument.
const PLACEHOLDER: u8 = 0xC0;
const HAS_FLAGS: u8 = 1;
const HAS_WIDTH: u8 = 2;
const HAS_PRECISION: u8 = 4;
const HAS_ARGUMENT: u8 = 8;
const WIDTH_IS_ARGUMENT: u8 = 16;
const PRECISION_IS_ARGUMENT: u8 = 32;

/// Spaces as the fill, and no alignment.
const DEFAULT_FLAGS: u32 = 0x6000_0020;

/// `core::fmt::rt::Argument`: a value and its formatter, or null and a count.
#[repr(C)]
pub struct Argument {
    value: *const u8,
    formatter: *const (),
}

/// `core::fmt::Formatter`.
#[repr(C)]
struct FormatterParts<'a> {
    out: &'a mut dyn Write,
    flags: u32,
    width: u16,
    precision: u16,
}

/// The offset of each piece of a template, and the index of its argument. None if the bytes are not a template.
pub fn pieces(template: &[u8]) -> Option<Vec<[usize; 2]>> {
    let number = |at: usize| Some(usize::from(u16::from_le_bytes(*template.get(at..)?.first_chunk()?)));
    let (mut all, mut start, mut argument) = (Vec::new(), 0, 0);
    loop {
        let first = *template.get(start)?;
        let len = match first {
            END => return (start + 1 == template.len()).then_some(all),
            1..LONG_TEXT => 1 + usize::from(first),
            LONG_TEXT => 3 + number(start + 1)?,
            PLACEHOLDER.. => 1 + 2 * ((first & 0xF).count_ones() as usize + usize::from(first & HAS_FLAGS)),
            _ => return None,
        };
        if first >= PLACEHOLDER && first & HAS_ARGUMENT != 0 {
            argument = number(start + len - 2)?;
        }
        all.push([start, argument]);
        (start, argument) = (start + len, argument + usize::from(first >= PLACEHOLDER));
    }
}

/// Writes one of the [`pieces`] of a template. Without `arguments`, a placeholder becomes an ellipsis.
///
/// # Safety
///
/// `template` and `arguments` are those of a live `fmt::Arguments`, and `start` and `argument` describe one of its
/// pieces.
#[inline(never)]
pub unsafe fn write_piece(
    out: &mut dyn Write,
    template: *const u8,
    arguments: *const Argument,
    start: usize,
    argument: usize,
) -> fmt::Result {
    let mut next = template.wrapping_add(start);
    let mut take = |bytes: usize| {
        next = next.wrapping_add(bytes);
        next.wrapping_sub(bytes)
    };
    // SAFETY: `start` is the offset of a piece.
    let first = unsafe { take(1).read() };
    if first <= LONG_TEXT {
        // SAFETY: the length follows `LONG_TEXT`, and then comes a `str` of that length.
        return out.write_str(unsafe {
            let len = if first == LONG_TEXT { take(2).cast::<u16>().read_unaligned() } else { first.into() };
            std::str::from_utf8_unchecked(std::slice::from_raw_parts(take(0), len.into()))
        });
    }
    if arguments.is_null() {
        return out.write_str("…");
    }
    let flags = if first & HAS_FLAGS == 0 {
        DEFAULT_FLAGS
    } else {
        // SAFETY: with `HAS_FLAGS`, four bytes of flags follow.
        unsafe { take(4).cast::<u32>().read_unaligned() }
    };
    // SAFETY: two bytes follow for each option that is given. With `is_argument`, they are the index of a count.
    let mut option = |is_given: u8, is_argument: u8| unsafe {
        let value = if first & is_given == 0 { 0 } else { take(2).cast::<u16>().read_unaligned() };
        let count = || (&raw const (*arguments.add(value.into())).formatter).cast::<u16>().read();
        if first & is_argument == 0 { value } else { count() }
    };
    let width = option(HAS_WIDTH, WIDTH_IS_ARGUMENT);
    let precision = option(HAS_PRECISION, PRECISION_IS_ARGUMENT);
    // SAFETY: `argument` is the index of a value and its formatter, and `FormatterParts` has `Formatter`'s layout.
    unsafe {
        let Argument { value, formatter } = arguments.add(argument).read();
        let formatter: fn(*const u8, &mut Formatter<'_>) -> fmt::Result = std::mem::transmute(formatter);
        let parts = FormatterParts { out, flags, width, precision };
        formatter(value, &mut std::mem::transmute::<FormatterParts<'_>, Formatter<'_>>(parts))
    }
}

#[cfg(test)]
mod tests {
    use std::hint::black_box;

    use super::*;

    #[test]
    fn the_pieces_of_a_template_write_what_std_writes() {
        let check = |message: fmt::Arguments<'_>| {
            // SAFETY: these are the fields. A template ends in a zero, and nothing behind that is read.
            let (template, arguments, pieces) = unsafe {
                let (template, arguments): (*const u8, *const Argument) = std::mem::transmute(message);
                (template, arguments, (1..).find_map(|len| pieces(std::slice::from_raw_parts(template, len))))
            };
            let mut text = String::new();
            for [start, argument] in pieces.unwrap() {
                // SAFETY: the message is alive, and this is one of its pieces.
                unsafe { write_piece(&mut text, template, arguments, start, argument) }.unwrap();
            }
            assert_eq!(text, message.to_string());
        };
        let (x, list, width, digits) = black_box((-1.5_f64, [Some(10), None], 9, 2));
        check(format_args!("{x}, then {list:?} and {list:#x?}{x:*^+12.3}."));
        check(format_args!("{1:width$.digits$} {} {:.*} {0:e}", x, digits, x));
        check(format_args!(
            "A text of more than 127 bytes has its length in two bytes of their own, which come behind a first byte \
             that says so. This one is long enough for that. {x}"
        ));
    }
}
