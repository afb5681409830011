//! Opens a back end by name, or chooses one for the machine.

#[cfg(feature = "hip")]
use crate::device::Hip;
use crate::device::{Cuda, Device, Emulator, OpenCl};
use crate::launcher::{own_gpu, own_threads, variable};
use crate::{Backend, Host, Queue, Result, family};

/// The limit for `threads:N`. A larger count is probably a typing mistake, and would take long to fail.
const MAX_THREADS: usize = 4096;

/// The name of a back end, and whether the machine seems to have such a GPU.
type Candidate = (&'static str, fn() -> bool);

/// What the automatic choice tries before the CPU, in order.
const GPUS: &[Candidate] = &[
    ("cuda", Cuda::is_present),
    #[cfg(feature = "hip")]
    ("hip", Hip::is_present),
    ("opencl", OpenCl::is_present),
];

pub(crate) fn from_env() -> Result<Backend> {
    if let Some(name) = variable("EINKORN_BACKEND") {
        return by_name(&name).map_err(|cause| cause.context("EINKORN_BACKEND"));
    }
    let mut causes = Vec::new();
    for (name, _) in GPUS.iter().filter(|(_, is_present)| is_present()) {
        match by_name(name) {
            Ok(backend) => return Ok(backend),
            Err(cause) => causes.push(cause),
        }
    }
    for cause in causes {
        eprintln!("einkorn: running on the CPU, although there is a GPU: {cause}");
    }
    by_name("threads")
}

/// Calls `work` while the GPU that [`from_env`](crate::ExecutionSpace::from_env) would open is current, if there is
/// one. A library that `work` initialises, such as MPI, then attaches itself to the same GPU.
pub fn with_own_gpu(work: &mut dyn FnMut()) {
    let chosen = variable("EINKORN_BACKEND");
    let mut names = GPUS.iter().filter_map(|&(gpu, is_present)| match chosen.as_deref() {
        None => is_present().then_some(gpu),
        Some(name) => (family(name).0 == gpu).then_some(name),
    });
    match names.find_map(|name| by_name(name).ok()) {
        Some(Backend::Device(queue)) if queue.within(work).is_ok() => {}
        _ => work(),
    }
}

pub(crate) fn by_name(name: &str) -> Result<Backend> {
    let (family, number) = name.split_once(':').map_or((name, None), |(family, n)| (family, Some(n.parse())));
    let invalid = |expected: &str| Err(err!(InvalidName, "{name:?} is not a back end: expected {expected}"));
    let device = |driver| Queue::new(Device::new(driver)).map(Backend::Device);
    match (family, number) {
        ("serial", None) => Ok(Backend::Host(Host::serial())),
        ("threads", None) => Host::threads(own_threads()).map(Backend::Host),
        ("threads", Some(Ok(count @ 1..=MAX_THREADS))) => Host::threads(count).map(Backend::Host),
        ("threads", _) => invalid(&format!("`threads`, or `threads:N` with N from 1 to {MAX_THREADS}")),
        ("cuda", None) => device(Box::new(Cuda::open(own_gpu(Cuda::count()))?)),
        ("cuda", Some(Ok(id))) => device(Box::new(Cuda::open(id)?)),
        ("cuda", _) => invalid("`cuda`, or `cuda:ID` with the number of a GPU"),
        ("hip", None) => hip(None),
        ("hip", Some(Ok(id))) => hip(Some(id)),
        ("hip", _) => invalid("`hip`, or `hip:ID` with the number of a GPU"),
        ("opencl", None) => device(Box::new(OpenCl::open(None)?)),
        ("opencl", Some(Ok(id))) => device(Box::new(OpenCl::open(Some(id))?)),
        ("opencl", _) => invalid("`opencl`, or `opencl:ID` with the number of a device"),
        ("emulator", None | Some(Ok(32))) => device(Box::new(Emulator::new(32, seed()?))),
        ("emulator", Some(Ok(warp @ (1 | 64)))) => device(Box::new(Emulator::new(warp as u32, seed()?))),
        ("emulator", _) => invalid("`emulator`, `emulator:1`, `emulator:32` or `emulator:64`"),
        _ => {
            invalid("`serial`, `threads[:N]`, `cuda[:ID]`, `hip[:ID]`, `opencl[:ID]` or `emulator[:1|32|64]`")
        }
    }
}

#[cfg(feature = "hip")]
fn hip(id: Option<usize>) -> Result<Backend> {
    let id = id.unwrap_or_else(|| own_gpu(Hip::count()));
    Queue::new(Device::new(Box::new(Hip::open(id)?))).map(Backend::Device)
}

#[cfg(not(feature = "hip"))]
fn hip(_: Option<usize>) -> Result<Backend> {
    let remedy = "turn on the feature `hip` of the crate `einkorn`";
    Err(err!(NoDriver, "this program was built without the driver of AMD GPUs; {remedy}"))
}

/// The seed of the random order in which the emulator runs GPU threads.
fn seed() -> Result<u64> {
    variable("EINKORN_EMULATOR_SEED").map_or(Ok(0), |text| {
        text.parse().map_err(|_| err!(InvalidName, "EINKORN_EMULATOR_SEED: {text:?} is not a whole number"))
    })
}

#[cfg(all(test, not(feature = "hip")))]
mod tests {
    use crate::{ErrorKind, ExecutionSpace};

    #[test]
    fn hip_without_its_feature_names_the_feature() {
        for name in ["hip", "hip:1"] {
            let cause = ExecutionSpace::open(name).unwrap_err();
            assert_eq!(cause.kind(), ErrorKind::NoDriver);
            assert!(cause.to_string().contains("the feature `hip`"), "{cause}");
        }
    }
}
