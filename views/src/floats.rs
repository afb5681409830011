//! Tells the runtime where the floats of an allocation are, for `EINKORN_CHECK_FINITE`.

use einkorn_runtime::{Buffer, FloatArray, Floats, checks_finite};

use crate::Int;
use crate::map::Map;

/// The bytes of the floats that a `T` consists of: it is one, or arrays or a `Complex` of them. Stable Rust can see through an array
/// type only by its name.
fn width<T>() -> Option<usize> {
    let name = std::any::type_name::<T>().trim_start_matches('[');
    let name = name.strip_prefix("num_complex::Complex<").unwrap_or(name);
    match name.split([';', '>']).next() {
        Some("f32") => Some(4),
        Some("f64") => Some(8),
        _ => None,
    }
}

/// Notes the views that `buffer` holds. Does nothing unless the check is on.
pub(crate) fn describe<T: 'static, const N: usize, X: Int>(
    buffer: &mut Buffer,
    is_pack: bool,
    maps: impl IntoIterator<Item = Map<T, N, X>>,
) {
    if checks_finite().unwrap_or(false) {
        let arrays =
            maps.into_iter().map(|map| FloatArray { bytes: map.bytes(), form: map.form() }).collect();
        buffer.floats =
            width::<T>().map(|width| Floats { width, element: size_of::<T>(), rank: N, is_pack, arrays });
    }
}
