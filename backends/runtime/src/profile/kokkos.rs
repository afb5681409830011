//! `KOKKOS_TOOLS_LIBS`: a tool that was written for Kokkos's profiling interface.

use std::ffi::{c_char, c_void};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};

use super::task::Side;
use super::{Change, Kind, Listener, Task, c_label};
use crate::launcher::variable;
use crate::{Buffer, Place, Result, family};

const INTERFACE_VERSION: u64 = 20240906;

/// The name of a memory space.
#[repr(C)]
struct Space([u8; 64]);

#[repr(C)]
struct Settings {
    requires_global_fencing: bool,
    padding: [u8; 255],
}

/// The callbacks that a tool may call. Later versions of Kokkos put further functions in the padding.
#[repr(C)]
struct Actions {
    fence: extern "C" fn(u32),
    padding: [usize; 31],
}

/// The callback for a fence. As in Kokkos, it waits for every device, whichever one the tool names.
extern "C" fn fence(_device: u32) {
    crate::device::drain_all();
}

type Text = *const c_char;
type Begin = extern "C" fn(Text, u32, *mut u64);
type Data = extern "C" fn(Space, Text, usize, u64);

/// The functions of a tool, each of which is optional. The tool's library is never closed.
struct Tool {
    /// For `for`, `reduce`, `scan` and a fence.
    begin: [Option<Begin>; 4],
    end: [Option<extern "C" fn(u64)>; 4],
    push_region: Option<extern "C" fn(Text)>,
    pop_region: Option<extern "C" fn()>,
    begin_copy: Option<extern "C" fn(Space, Text, usize, Space, Text, usize, u64)>,
    end_copy: Option<extern "C" fn()>,
    allocate: Option<Data>,
    deallocate: Option<Data>,
    finalize: Option<extern "C" fn()>,
}

static WANTS_FENCES: AtomicBool = AtomicBool::new(false);

pub(super) fn wants_fences() -> bool {
    WANTS_FENCES.load(Relaxed)
}

pub(super) fn start() -> Result<Option<Box<dyn Listener>>> {
    let Some(list) = variable("KOKKOS_TOOLS_LIBS") else { return Ok(None) };
    // The first tool loads any others.
    let path = list.split(';').next().unwrap_or_default();
    // SAFETY: the user vouches for the initialisers of the library that they name.
    let library = unsafe { Library::open(Some(path), RTLD_NOW | RTLD_GLOBAL) }
        .map_err(|cause| err!(System, "KOKKOS_TOOLS_LIBS: cannot load {path:?}: {cause}"))?;
    let library = &*Box::leak(Box::new(library));
    let patterns = ["parallel_for", "parallel_reduce", "parallel_scan", "fence"];
    // SAFETY: each field has the type that Kokkos's interface gives the function of that name.
    let tool = unsafe {
        Tool {
            begin: patterns.map(|pattern| function(library, &format!("begin_{pattern}"))),
            end: patterns.map(|pattern| function(library, &format!("end_{pattern}"))),
            push_region: function(library, "push_profile_region"),
            pop_region: function(library, "pop_profile_region"),
            begin_copy: function(library, "begin_deep_copy"),
            end_copy: function(library, "end_deep_copy"),
            allocate: function(library, "allocate_data"),
            deallocate: function(library, "deallocate_data"),
            finalize: function(library, "finalize_library"),
        }
    };
    // SAFETY: Kokkos's interface gives `kokkosp_init_library` this type.
    let init = unsafe { function::<extern "C" fn(i32, u64, u32, *mut c_void)>(library, "init_library") };
    init.inspect(|init| init(0, INTERFACE_VERSION, 0, std::ptr::null_mut()));
    let mut settings = Settings { requires_global_fencing: true, padding: [0; _] };
    // SAFETY: Kokkos's interface gives `kokkosp_request_tool_settings` this type.
    let ask = unsafe { function::<extern "C" fn(u32, *mut Settings)>(library, "request_tool_settings") };
    ask.inspect(|ask| ask(1, &raw mut settings));
    // SAFETY: Kokkos's interface gives `kokkosp_provide_tool_programming_interface` this type.
    let provide =
        unsafe { function::<extern "C" fn(u32, Actions)>(library, "provide_tool_programming_interface") };
    provide.inspect(|provide| provide(1, Actions { fence, padding: [0; _] }));
    WANTS_FENCES.store(settings.requires_global_fencing, Relaxed);
    Ok(Some(Box::new(tool)))
}

/// Looks up the tool's function `kokkosp_NAME`.
///
/// # Safety
///
/// If the function exists, it has the type `F`.
unsafe fn function<F: Copy>(library: &Library, name: &str) -> Option<F> {
    // SAFETY: the function has the type `F`, and the library is never closed.
    unsafe { library.get::<F>(format!("kokkosp_{name}").as_bytes()) }.ok().map(|symbol| *symbol)
}

/// Kokkos's name for the memory of `device`, which is empty for the host. Tools know only `Host`, `HIP` and `Cuda`, so
/// the emulator counts as CUDA.
fn memory_space(device: &str) -> Space {
    let name = match family(device).0 {
        "" => "Host",
        "hip" => "HIP",
        _ => "Cuda",
    };
    Space(std::array::from_fn(|k| name.as_bytes().get(k).copied().unwrap_or(0)))
}

/// Encodes a task's back end, GPU and stream as Kokkos does.
fn device_id(task: &Task) -> u32 {
    let (kind, device) = match family(&task.space) {
        ("serial", _) => (0, 0),
        ("threads", _) => (6, 0),
        ("cuda", number) => (2, number),
        ("hip", number) => (3, number),
        _ => (2, 0),
    };
    kind << 24 | device << 17 | task.instance.unwrap_or(0) as u32
}

fn slot(kind: Kind) -> Option<usize> {
    [Kind::For, Kind::Reduce, Kind::Scan, Kind::Fence].iter().position(|&each| each == kind)
}

impl Listener for Tool {
    fn begin(&self, task: &Task) -> u64 {
        let (label, mut handle) = (c_label(&task.label), 0);
        if let Some(begin) = slot(task.kind).and_then(|slot| self.begin[slot]) {
            begin(label.as_ptr(), device_id(task), &raw mut handle);
        } else if let (Kind::Region, Some(push)) = (task.kind, self.push_region) {
            push(label.as_ptr());
        } else if let (Kind::Copy, Some(begin)) = (task.kind, self.begin_copy) {
            let scalar = Side { label: "Scalar".to_owned(), ..Side::default() };
            let [to, from] = [0, 1].map(|k| task.sides.get(k).unwrap_or(&scalar));
            let [(target, to_label), (source, from_label)] =
                [to, from].map(|side| (memory_space(&side.device), c_label(&side.label)));
            begin(
                target,
                to_label.as_ptr(),
                to.address,
                source,
                from_label.as_ptr(),
                from.address,
                task.bytes as u64,
            );
        }
        handle
    }

    fn end(&self, task: &Task, handle: u64) {
        match task.kind {
            Kind::Region => self.pop_region.map(|pop| pop()),
            Kind::Copy => self.end_copy.map(|end| end()),
            kind => slot(kind).and_then(|slot| self.end[slot]).map(|end| end(handle)),
        };
    }

    fn memory(&self, buffer: &Buffer, change: Change) {
        if let Some(tell) = if change == Change::Allocated { self.allocate } else { self.deallocate } {
            let space =
                memory_space(if buffer.place() == Place::Device { buffer.space().name() } else { "" });
            tell(space, c_label(buffer.label()).as_ptr(), buffer.start().addr(), buffer.size() as u64);
        }
    }

    fn finish(&self) {
        self.finalize.inspect(|finalize| finalize());
    }
}
