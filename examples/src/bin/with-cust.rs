//! A program of cust, in which one kernel of three has moved to einkorn.

use anyhow::{Result, ensure};
use cust::prelude::*;
use einkorn::interop;
use einkorn::prelude::*;

/// `x[i] += 1` in `u32`, for one block.
const INCREMENT: &str = "
.version 6.0
.target sm_70
.address_size 64
.visible .entry increment(.param .u64 x) {
    .reg .u32 %i;
    .reg .u64 %at, %offset;
    ld.param.u64 %at, [x];
    mov.u32 %i, %tid.x;
    mul.wide.u32 %offset, %i, 4;
    add.u64 %at, %at, %offset;
    red.add.u32 [%at], 1;
    ret;
}";

const N: usize = 1000;

fn main() -> Result<()> {
    let (_context, space) = (cust::quick_init()?, ExecutionSpace::open("cuda:0")?);
    let (module, stream) = (Module::from_ptx(INCREMENT, &[])?, Stream::new(StreamFlags::NON_BLOCKING, None)?);
    let x = DeviceBuffer::from_slice(&(0..N as u32).collect::<Vec<_>>())?;
    let mut y = DeviceBuffer::<u32>::zeroed(N)?;
    cust::context::CurrentContext::synchronize()?;

    // SAFETY: each thread has its own element, and the scope below is ordered after the stream.
    unsafe { launch!(module.increment<<<1, N as u32, 0, stream>>>(x.as_device_ptr())) }?;
    interop::cust::scope(&space, &stream, |scope| {
        space.parallel_for("square", 0..N, (scope.view(&x)?, scope.view_mut(&mut y)?), |i, (x, y)| {
            *y = x[i] * x[i]
        })
    })?;
    // SAFETY: each thread has its own element, and the host waits for the stream.
    unsafe { launch!(module.increment<<<1, N as u32, 0, stream>>>(y.as_device_ptr())) }?;
    stream.synchronize()?;

    ensure!(y.as_host_vec()?.into_iter().eq((1..=N as u32).map(|i| i * i + 1)), "the result is wrong");
    println!("cust and einkorn took turns on {space}");
    Ok(())
}
