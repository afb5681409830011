//! Warp operations that are built from the primitives, such as the shuffle of a value of any size.

use std::mem::MaybeUninit;

use crate::simt;

/// Whether a warp has more than one lane. On OpenCL it has not.
#[inline(always)]
pub fn has_lanes() -> bool {
    simt::warp_size() > 1
}

/// The mask of all lanes of a warp.
#[inline(always)]
pub fn everyone() -> u64 {
    u64::MAX.wrapping_shr(64_u32.wrapping_sub(simt::warp_size()))
}

/// The mask of the lanes that execute this call together. `Site` identifies the call: lanes that pass the same type
/// must go on to make the same collective calls.
#[inline(always)]
pub fn active<Site>() -> u64 {
    simt::active_mask(std::any::type_name::<Site>().as_ptr().addr())
}

/// Ends this thread if any lane of `mask` has exited after a fault.
///
/// # Safety
///
/// As for [`simt::ballot`].
#[inline(always)]
pub unsafe fn require(mask: u64) {
    // SAFETY: `mask` includes this lane, and every live lane in it makes this call.
    if unsafe { simt::ballot(mask, 1) } != mask {
        simt::exit()
    }
}

/// The `value` of lane `from`.
///
/// # Safety
///
/// As for [`simt::shuffle`], and lane `from` takes part.
#[inline(always)]
pub unsafe fn shuffle<T: Copy>(mask: u64, value: T, from: u32) -> T {
    let mut value = MaybeUninit::new(value);
    // SAFETY: every live lane of `mask` makes these shuffles. Lane `from` is among them, so the words are those of its
    // `T`.
    unsafe {
        each_word(value.as_mut_ptr(), &mut |word| simt::shuffle(mask, word, from));
        value.assume_init()
    }
}

/// Replaces each 32-bit word of a value by the result of `replace`, in order. An incomplete last word is padded with
/// zeros, and the padding is not written back.
///
/// # Safety
///
/// `value` is valid.
#[inline(always)]
pub unsafe fn each_word<T: Copy>(value: *mut T, replace: &mut impl FnMut(u32) -> u32) {
    let (words, whole, rest) =
        (value.cast::<MaybeUninit<u32>>(), const { size_of::<T>() / 4 }, const { size_of::<T>() % 4 });
    // SAFETY: all accesses lie within `value`, which is valid.
    unsafe {
        for k in 0..whole {
            words
                .add(k)
                .write_unaligned(MaybeUninit::new(replace(simt::freeze(words.add(k).read_unaligned()))));
        }
        if rest > 0 {
            let (tail, mut last) = (words.add(whole).cast::<u8>(), MaybeUninit::new(0_u32));
            tail.copy_to_nonoverlapping((&raw mut last).cast(), rest);
            last.write(replace(simt::freeze(last)));
            tail.copy_from_nonoverlapping((&raw const last).cast(), rest);
        }
    }
}
