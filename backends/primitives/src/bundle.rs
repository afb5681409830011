//! The device code of a program, as `cargo einkorn` links it in and the runtime finds it.
//!
//! A bundle is a header, a table sorted by kernel id, and the code. It holds offsets and no pointers, so the loader has
//! nothing to relocate. It lies in a section of its own, whose bounds the linker provides separately to each executable
//! and shared library.

use std::collections::HashMap;

use bytemuck::{Pod, Zeroable};

use crate::kernel::{BLOCK, KernelId};

/// The ELF section that holds the bundle.
pub const SECTION: &str = "einkorn_device";

const MAGIC: [u8; 8] = *b"einkorn2";

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    magic: [u8; 8],
    rows: u64,
}

/// The position of a byte string in the bundle. A NUL follows the string.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Span {
    start: u64,
    len: u64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Row {
    kernel: KernelId,
    target: Span,
    symbol: Span,
    code: Span,
    /// The code and the fields of each fast copy. Both are empty if there is no such copy.
    fast: [[Span; 2]; 2],
    stack_bytes: u64,
    busy_threads: u32,
    is_long: u16,
    is_uniform: u16,
}

/// One kernel compiled for one target. In a bundle, a NUL follows `symbol` and `code`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Image<'a> {
    /// The kernel that was compiled.
    pub kernel: KernelId,
    /// The architecture, such as `sm_70`.
    pub target: &'a str,
    /// The name of the entry point in `code`.
    pub symbol: &'a str,
    /// The module that the driver loads. Images that borrow the same bytes share one copy in the bundle.
    pub code: &'a [u8],
    /// The stack that a thread needs below the kernel's own frame. Zero if the driver can compute it.
    pub stack_bytes: u64,
    /// Whether an iteration has a loop or is [large](crate::simt::is_small). Each thread then runs only one iteration.
    pub is_long: bool,
    /// The most threads that the nested calls of a team can keep busy. Zero if that is not known.
    pub busy_threads: u32,
    /// Whether the compiler has proven that no nested closure of a team can write a variable of the team's body.
    pub is_uniform: bool,
    /// The kernel's fast copies: one for any block size, and one for blocks of [`BLOCK`] threads only.
    pub fast: [Option<FastCopy<'a>>; 2],
}

impl<'a> Image<'a> {
    /// The best fast copy for blocks of this size.
    pub fn fast_copy(&self, threads: u32) -> Option<FastCopy<'a>> {
        self.fast[1].filter(|_| threads == BLOCK).or(self.fast[0])
    }
}

/// A copy of a kernel that lacks each check whose outcome depends only on the launch's parameters and its grid.
///
/// It may run only behind a launch of the ordinary code with the same grid and the same [`Field::PROOF`] fields, in the
/// same fault domain. Either that launch has passed those checks, or it has faulted and this one exits at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FastCopy<'a> {
    /// Like [`Image::code`], with the same symbol.
    pub code: &'a [u8],
    /// The parts of the parameters that matter to it.
    pub fields: &'a [Field],
}

/// An integer or a pointer of up to eight bytes in a kernel's parameters, and its role in the [`FastCopy`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Field {
    /// Zero if it lies in the arguments, and one if in the captures.
    pub parameter: u8,
    /// Where it starts in that parameter.
    pub offset: u16,
    /// Its size.
    pub bytes: u8,
    /// [`PROOF`](Self::PROOF), [`CONSTANT`](Self::CONSTANT), [`NARROW`](Self::NARROW), or else the alignment that the copy requires of it.
    pub role: u8,
}

impl Field {
    /// The checks that the copy lacks depend on the field.
    pub const PROOF: u8 = 0;
    /// The copy loads the field in one line of its text, which the runtime may replace by a constant. The line ends in
    /// [`CONSTANT_COMMENT`] and the field's position among those of this role.
    pub const CONSTANT: u8 = 1;
    /// The copy requires that it is at most [`NARROW_EXTENT`].
    pub const NARROW: u8 = 2;

    /// Whether the copy may run if the field has this value.
    #[inline]
    pub fn allows(self, value: u64) -> bool {
        match self.role {
            Self::PROOF | Self::CONSTANT => true,
            Self::NARROW => value <= NARROW_EXTENT,
            alignment => value & u64::from(alignment - 1) == 0,
        }
    }
}

/// The greatest extent that a [`FastCopy`] compares with an index of 32 bits.
pub const NARROW_EXTENT: u64 = (1 << 31) - (1 << 16);

/// See [`Field::CONSTANT`].
pub const CONSTANT_COMMENT: &str = "// constant ";

/// The line of a [`FastCopy`] at which it can wait for the kernel before it, if it is launched before that has ended.
pub const OVERLAP_COMMENT: &str = "// wait for the previous kernel";

/// Lays `images` out as a bundle, which must be placed at a multiple of eight bytes.
pub fn write(images: &[Image<'_>]) -> Vec<u8> {
    let mut images = images.to_vec();
    images.sort_by_key(|image| (image.kernel, image.target));
    let table_bytes = size_of::<Header>() + images.len() * size_of::<Row>();
    let mut table = bytemuck::bytes_of(&Header { magic: MAGIC, rows: images.len() as u64 }).to_vec();
    let mut strings = Vec::new();
    let mut stored = HashMap::new();
    let mut store = |bytes: &[u8]| {
        *stored.entry((bytes.as_ptr(), bytes.len())).or_insert_with(|| {
            let span = Span { start: (table_bytes + strings.len()) as u64, len: bytes.len() as u64 };
            strings.extend(bytes);
            strings.push(0);
            span
        })
    };
    for Image { kernel, target, symbol, code, stack_bytes, is_long, busy_threads, is_uniform, fast } in images
    {
        let fast = fast.map(|copy| {
            let FastCopy { code, fields } = copy.unwrap_or(FastCopy { code: &[], fields: &[] });
            [code, bytemuck::cast_slice(fields)].map(&mut store)
        });
        let [target, symbol, code] = [target.as_bytes(), symbol.as_bytes(), code].map(&mut store);
        table.extend(bytemuck::bytes_of(&Row {
            kernel,
            target,
            symbol,
            code,
            fast,
            stack_bytes,
            busy_threads,
            is_long: is_long.into(),
            is_uniform: is_uniform.into(),
        }));
    }
    [table, strings].concat()
}

/// A parsed bundle, in the format of [`write()`].
#[derive(Clone, Copy)]
pub struct Bundle<'a> {
    bytes: &'a [u8],
    rows: &'a [Row],
}

impl<'a> Bundle<'a> {
    /// Finds the bundle in a section, behind any zero padding.
    fn find(section: &'a [u8]) -> Option<Self> {
        let bytes = &section[section.iter().position(|&byte| byte != 0)?..];
        let (header, rest) = bytes.split_at_checked(size_of::<Header>())?;
        let header: &Header = bytemuck::try_from_bytes(header).ok().filter(|h: &&Header| h.magic == MAGIC)?;
        let rows = bytemuck::cast_slice(rest.get(..header.rows as usize * size_of::<Row>())?);
        Some(Self { bytes, rows })
    }

    /// The images of one kernel.
    pub fn images(self, kernel: KernelId) -> impl Iterator<Item = Image<'a>> {
        let first = self.rows.partition_point(|row| row.kernel < kernel);
        self.rows[first..].iter().take_while(move |row| row.kernel == kernel).map(move |row| self.image(row))
    }

    /// The images of an arbitrary kernel. They show the targets of the bundle, since all kernels have the same ones.
    pub fn sample(self) -> impl Iterator<Item = Image<'a>> {
        self.images(self.rows.first().map_or_else(KernelId::default, |row| row.kernel))
    }

    fn image(self, row: &Row) -> Image<'a> {
        let bytes = |span: Span| &self.bytes[span.start as usize..][..span.len as usize];
        let text = |span| std::str::from_utf8(bytes(span)).expect("`write` stored a str");
        Image {
            kernel: row.kernel,
            target: text(row.target),
            symbol: text(row.symbol),
            code: bytes(row.code),
            stack_bytes: row.stack_bytes,
            busy_threads: row.busy_threads,
            is_long: row.is_long != 0,
            is_uniform: row.is_uniform != 0,
            fast: row.fast.map(|[code, fields]| {
                (code.len > 0)
                    .then(|| FastCopy { code: bytes(code), fields: bytemuck::cast_slice(bytes(fields)) })
            }),
        }
    }
}

/// The bundle of this executable or shared library; none after a plain `cargo build`.
pub fn linked() -> Option<Bundle<'static>> {
    Bundle::find(section())
}

#[cfg(target_os = "linux")]
fn section() -> &'static [u8] {
    /// Makes the section and its two boundary symbols exist in a program that has no bundle.
    #[used]
    #[unsafe(link_section = "einkorn_device")]
    static ANCHOR: u64 = 0;
    unsafe extern "C" {
        static __start_einkorn_device: [u8; 0];
        static __stop_einkorn_device: [u8; 0];
    }
    std::hint::black_box(&ANCHOR);
    let start = std::hint::black_box((&raw const __start_einkorn_device).cast::<u8>());
    let len = (&raw const __stop_einkorn_device).addr() - start.addr();
    // SAFETY: the linker sets the two symbols to the ends of a section that is loaded and constant.
    unsafe { std::slice::from_raw_parts(start, len) }
}

#[cfg(not(target_os = "linux"))]
fn section() -> &'static [u8] {
    &[]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bundle_gives_back_each_kernels_images() {
        let image = |id, target, code| Image {
            kernel: [id; 16],
            target,
            symbol: "k",
            code,
            stack_bytes: 7,
            is_long: true,
            busy_threads: 27,
            is_uniform: false,
            fast: [
                (id == 2).then_some(FastCopy {
                    code: b"d",
                    fields: &[Field { parameter: 1, offset: 300, bytes: 8, role: 16 }],
                }),
                None,
            ],
        };
        let images = [image(9, "sm_90", &b"a"[..]), image(2, "sm_70", b"bc"), image(9, "sm_70", b"")];
        let bytes = write(&images);
        let mut section = vec![0_u64; 2 + bytes.len() / 8];
        bytemuck::cast_slice_mut(&mut section[1..])[..bytes.len()].copy_from_slice(&bytes);

        let bundle = Bundle::find(bytemuck::cast_slice(&section)).unwrap();
        assert_eq!(bundle.images([9; 16]).collect::<Vec<_>>(), [images[2], images[0]]);
        assert_eq!(bundle.sample().collect::<Vec<_>>(), [images[1]]);
        assert_eq!(bundle.images([5; 16]).count(), 0);
        assert!(Bundle::find(&[0; 8]).is_none());
    }
}
