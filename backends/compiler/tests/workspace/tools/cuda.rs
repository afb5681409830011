//! A stand-in for NVIDIA's driver. It runs no kernel, and names each that is loaded in the file `LOADED`.

#![allow(non_snake_case)]

use std::ffi::{CStr, c_char};
use std::io::Write;

unsafe extern "C" {
    safe fn calloc(count: usize, size: usize) -> usize;
}

macro_rules! calls {
    ($([$($name:ident)|+] $parameters:tt $body:block)*) => {$($(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name $parameters -> u32 {
            $body;
            0
        }
    )+)*};
}

calls! {
    [cuInit | cuCtxSetCurrent | cuStreamSynchronize | cuStreamDestroy_v2 | cuModuleUnload | cuLaunchKernel
        | cuDevicePrimaryCtxRelease_v2 | cuMemFree_v2 | cuMemFreeHost | cuMemsetD8Async | cuMemcpyAsync
        | cuDeviceGetName | cuCtxSetLimit] () {}
    [cuDriverGetVersion] (version: &mut i32) { *version = 13_000 }
    [cuDeviceGet | cuDeviceGetCount | cuFuncGetAttribute | cuOccupancyMaxActiveBlocksPerMultiprocessor] (out: &mut i32) {
        *out = 1
    }
    // A compute capability of 9.0, one multiprocessor, and nothing else.
    [cuDeviceGetAttribute] (out: &mut i32, which: u32) { *out = if which == 75 { 9 } else { i32::from(which == 16) } }
    [cuDeviceTotalMem_v2 | cuDevicePrimaryCtxRetain | cuCtxGetCurrent | cuCtxGetLimit | cuStreamCreate] (out: &mut usize) {
        *out = 1 << 30
    }
    [cuMemAlloc_v2 | cuMemHostAlloc] (out: &mut usize, size: usize) { *out = calloc(size + 256, 1).next_multiple_of(256) }
    [cuModuleLoadDataEx] (out: &mut *const c_char, code: *const c_char) { *out = code }
    [cuModuleGetFunction] (out: &mut usize, code: *const c_char, name: *const c_char) {
        let [code, name] = [code, name].map(|text| unsafe { CStr::from_ptr(text) }.to_str().unwrap());
        assert!(code.contains(&format!(".entry {name}(")));
        let log = std::fs::File::options().append(true).open(std::env::var("LOADED").unwrap());
        log.unwrap().write_all(format!("{name}\n").as_bytes()).unwrap();
        *out = 1
    }
}
