//! Tests of the HIP driver against the real library, and against `stand_in.c`, a mock library with two GPUs.

use std::path::Path;
use std::process::Command;
use std::ptr::without_provenance_mut;

use einkorn_primitives::bundle::Image;

use super::*;
use crate::device::Memory::{Pinned, Pooled};
use crate::device::order::PropagateFault;
use crate::{ErrorKind, ExecutionSpace};

const ROCM_6_3: &str = "60342134";
const ROCM_7_1: &str = "70125424";

fn fails<T>(outcome: Result<T>, kind: ErrorKind, words: &str) {
    let cause = outcome.map(drop).unwrap_err();
    assert!(cause.kind() == kind && cause.to_string().contains(words), "{cause:?}");
}

/// Runs `test` in a process of its own, in which the stand-in poses as this version of HIP.
fn with_stand_in(version: &str, test: impl FnOnce() -> Result<()>) {
    if std::env::var_os("STAND_IN_VERSION").is_some() {
        return test().unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    let library = folder.path().join("stand_in.so");
    let root = option_env!("HIP_PATH").or(option_env!("ROCM_PATH")).unwrap_or("/opt/rocm");
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-fPIC", "-D__HIP_PLATFORM_AMD__", "-I"]).arg(Path::new(root).join("include"));
    cc.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/src/device/hip/stand_in.c")).arg("-o").arg(&library);
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.args(["--exact", std::thread::current().name().unwrap()]);
    child.env("LD_PRELOAD", &library).env("STAND_IN_VERSION", version);
    let [_, printed] = [cc, child].map(|mut command| {
        let output = command.output().unwrap();
        let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(output.status.success(), "{printed}");
        printed
    });
    assert!(printed.contains("1 passed"), "{printed}");
}

/// The stand-in's second GPU.
fn second() -> Result<Hip> {
    Device::open(1).map(Hip::on)
}

/// Loads the stand-in's kernel from code that is misaligned.
fn load(hip: &Hip, stack_bytes: u64) -> Result<Function> {
    let words = vec![0_u64; 2].leak();
    let code = &mut bytemuck::cast_slice_mut(words)[1..5];
    code.copy_from_slice(b"\x7fELF");
    let symbol = c"kernel".to_str().unwrap();
    hip.load_image(Image { symbol, code, stack_bytes, ..vendor::empty_image("gfx90a") })
}

fn stack_limit() -> Result<usize> {
    // SAFETY: the call writes to a local.
    unsafe { get!(hipDeviceGetLimit(_, sys::hipLimitStackSize)) }
}

#[test]
fn a_machine_without_a_gpu_gets_an_error_with_a_remedy() {
    if probe::count().unwrap() > 0 {
        let mut child = Command::new(std::env::current_exe().unwrap());
        child.args(["--exact", std::thread::current().name().unwrap()]).env("HIP_VISIBLE_DEVICES", "-1");
        assert!(std::env::var("HIP_VISIBLE_DEVICES").as_deref() != Ok("-1"), "the GPUs cannot be hidden");
        return assert!(child.status().unwrap().success());
    }
    for name in ["hip", "hip:0", "hip:7"] {
        for words in ["HIP sees no AMD GPU", "`threads`"] {
            fails(ExecutionSpace::open(name), ErrorKind::NoDevice, words);
        }
    }
}

#[test]
fn a_device_is_described_or_refused() {
    with_stand_in(ROCM_7_1, || {
        let hip = second()?;
        assert_eq!((hip.name(), hip.model(), &*hip.device.processor), ("hip:1", Some("Stand-in"), "gfx90a"));
        assert_eq!((hip.limits().warp, hip.limits().shared_bytes), (64, 63 << 10));
        fails(ExecutionSpace::open("hip:0"), ErrorKind::NoDriver, "unknown processor");
        fails(ExecutionSpace::open("hip:2"), ErrorKind::NoDevice, "hip:0 to hip:1");
        Ok(())
    });
}

#[test]
fn an_old_library_is_refused() {
    with_stand_in("50731921", || {
        fails(ExecutionSpace::open("hip:1"), ErrorKind::NoDriver, "too old (version 5.7); install ROCm 6.0");
        Ok(())
    });
}

#[test]
fn a_code_that_the_bindings_lack_is_reported_and_the_callers_device_is_restored() {
    with_stand_in(ROCM_7_1, || {
        let hip = second()?;
        let (stream, event) = (hip.create_stream()?, hip.create_event(true)?);
        // SAFETY: the handles are this driver's.
        unsafe {
            hip.record_event(stream, event)?;
            hip.stream_wait_event(stream, event)?;
            assert_eq!(hip.elapsed_seconds(event, event)?, 0.25);
            fails(hip.sync_event(event), ErrorKind::System, "HIP error 54321 in hipEventSynchronize");
            assert_eq!(get!(hipGetDevice(_))?, 0);
        }
        Ok(())
    });
}

#[test]
fn freed_memory_is_reused_and_gives_way_to_a_large_allocation() {
    with_stand_in(ROCM_7_1, || {
        let hip = second()?;
        let (stream, all) = (hip.create_stream()?, hip.device.memory_bytes);
        let [small, large] = [1000, all].map(|size| Layout::array::<u8>(size).unwrap());
        // SAFETY: each block is used within its size, and freed once.
        unsafe {
            let (first, mapped) = (
                hip.allocate(stream, Pooled, small)?.unwrap(),
                hip.allocate(stream, Pinned, small)?.unwrap(),
            );
            hip.memset(stream, first.as_ptr(), 7, small.size())?;
            hip.memcpy(stream, mapped.as_ptr(), first.as_ptr(), small.size())?;
            hip.sync_stream(stream)?;
            assert_eq!(mapped.cast::<[u8; 1000]>().read(), [7; 1000]);
            hip.free(stream, Pinned, mapped, small);
            assert_eq!(hip.allocate(stream, Pooled, large)?, None);

            hip.free(stream, Pooled, first, small);
            let whole = hip.allocate(stream, Pooled, large)?.unwrap();
            hip.free(stream, Pooled, whole, large);

            let kept = hip.allocate(stream, Pooled, small)?.unwrap();
            hip.free(stream, Pooled, kept, small);
            let other = hip.create_stream()?;
            let apart = hip.allocate(other, Pooled, small)?.unwrap();
            assert_ne!(apart, kept);
            assert_eq!(hip.allocate(stream, Pooled, small)?, Some(kept));
            hip.free(stream, Pooled, kept, small);
            hip.free(other, Pooled, apart, small);
            fails(
                hip.allocate(stream, Pooled, small.align_to(512).unwrap()),
                ErrorKind::TooLarge,
                "HIP supports",
            );
        }
        Ok(())
    });
}

#[test]
fn a_launch_passes_its_parameters_and_has_a_limit_on_gpu_threads() {
    with_stand_in(ROCM_7_1, || {
        let hip = second()?;
        let (stream, function) = (hip.create_stream()?, load(&hip, 0)?);
        let mut seen = [0_usize; 6];
        let (target, capture) = (&raw mut seen, 99_usize);
        let call = Call {
            kernel: Descriptor::of::<PropagateFault>(),
            function,
            blocks: (1 << 24) - 1,
            threads: 256,
            shared_bytes: 512,
            status: without_provenance_mut(4096),
            sequence: 3,
            args: (&raw const target).cast(),
            captures: (&raw const capture).cast(),
        };
        // SAFETY: these are the parameters of the stand-in's kernel.
        unsafe {
            assert_eq!(hip.resident_blocks(function, 256, 0)?, 8 * 104);
            assert_eq!(hip.resident_blocks(function, 512, 0)?, 0);
            hip.launch(stream, &call)?;
            let too_wide = Call { blocks: 1 << 24, ..call };
            fails(hip.launch(stream, &too_wide), ErrorKind::TooLarge, "16777216 blocks of 256 threads");
        }
        assert_eq!(seen, [(1 << 24) - 1, 256, 512, 4096, 3, 99]);
        Ok(())
    });
}

#[test]
fn the_stack_only_grows_and_includes_the_kernels_frame() {
    with_stand_in(ROCM_7_1, || {
        let hip = second()?;
        for (stack_bytes, limit) in [(0, 1024), (32 << 10, (32 << 10) + 48), (2048, (32 << 10) + 48)] {
            load(&hip, stack_bytes)?;
            assert_eq!(stack_limit()?, limit);
        }
        Ok(())
    });
}

#[test]
fn a_stack_that_an_old_release_may_cut_short_is_refused() {
    with_stand_in(ROCM_6_3, || {
        let hip = second()?;
        load(&hip, (16 << 10) - 48)?;
        fails(load(&hip, 16 << 10), ErrorKind::TooLarge, "ROCm 6.4");
        assert_eq!(stack_limit()?, 16 << 10);
        Ok(())
    });
}

#[test]
fn float_additions_are_trusted_on_the_gpus_own_coarse_grained_memory_only() {
    with_stand_in(ROCM_6_3, || {
        let mut hip = second()?;
        for (processor, is_affected) in [("gfx90a", true), ("gfx1100", true), ("gfx942", false)] {
            hip.device.processor = processor.to_owned();
            // The addresses stand for memory that is this GPU's, another's, managed, the host's, fine-grained, unknown.
            let lost = (64..70)
                .map(|at| hip.loses_float_additions(NonNull::new(without_provenance_mut(at)).unwrap()));
            assert!(lost.eq([false].into_iter().chain([is_affected; 5])), "{processor}");
        }
        Ok(())
    });
}
