//! Contexts and modules.

use std::cell::RefCell;
use std::ffi::{CStr, c_void};
use std::mem::ManuallyDrop;
use std::ptr::null_mut;

use anyhow::{Result, bail, ensure};

use super::api::{c_string, call, list, sys, take_buffer, take_message};
use super::{Function, Global, Machine, Piece, Type, Value, Variable};

/// Owns types and constants. One thread uses it, with all its modules.
pub struct Context {
    pub(super) raw: sys::LLVMContextRef,
    /// What LLVM has reported since the last failure. Boxed, since LLVM holds its address.
    errors: Box<RefCell<String>>,
}

extern "C" fn collect(info: sys::LLVMDiagnosticInfoRef, errors: *mut c_void) {
    // SAFETY: `Context::new` registered this address, which lives as long as the context.
    unsafe {
        if call!(LLVMGetDiagInfoSeverity(info)) == sys::LLVMDiagnosticSeverity::LLVMDSError {
            let message = take_message(call!(LLVMGetDiagInfoDescription(info)));
            (*errors.cast::<RefCell<String>>()).borrow_mut().push_str(&message);
        }
    }
}

impl Context {
    pub fn new() -> Self {
        let errors = Box::<RefCell<String>>::default();
        // SAFETY: the handler's argument is dropped after the context.
        unsafe {
            let raw = call!(LLVMContextCreate());
            call!(LLVMContextSetDiagnosticHandler(
                raw,
                Some(collect),
                (&raw const *errors).cast_mut().cast()
            ));
            Self { raw, errors }
        }
    }

    /// Fails if the call did, or if LLVM reported an error and went on.
    pub(super) fn check(&self, failed: sys::LLVMBool, what: &str) -> Result<()> {
        let errors = self.errors.take();
        ensure!(failed == 0 && errors.is_empty(), "LLVM cannot {what}: {errors}");
        Ok(())
    }

    fn own(&self, raw: sys::LLVMModuleRef) -> Module<'_> {
        Module { raw, context: self, retired: RefCell::default() }
    }

    /// Reads the symbols of a module, and leaves each body until it is [loaded](Function::load) or linked.
    pub fn open<'c>(&'c self, bitcode: &'c [u8]) -> Result<Module<'c>> {
        let mut raw = null_mut();
        // SAFETY: the module takes the buffer, whose bytes outlive it.
        let failed = unsafe { call!(LLVMGetBitcodeModuleInContext2(self.raw, borrow(bitcode), &mut raw)) };
        self.check(failed, "read bitcode").map(|()| self.own(raw))
    }

    /// Reads a whole module.
    pub fn read(&self, bitcode: &[u8]) -> Result<Module<'_>> {
        let mut raw = null_mut();
        // SAFETY: the module keeps nothing of the buffer.
        let failed = unsafe {
            let buffer = borrow(bitcode);
            let failed = call!(LLVMParseBitcodeInContext2(self.raw, buffer, &mut raw));
            call!(LLVMDisposeMemoryBuffer(buffer));
            failed
        };
        self.check(failed, "read bitcode").map(|()| self.own(raw))
    }

    /// Parses textual IR.
    pub fn parse(&self, text: &str) -> Result<Module<'_>> {
        let (mut raw, mut message) = (null_mut(), null_mut());
        // SAFETY: the copy ends in the NUL that the parser needs, and the module keeps nothing of it.
        unsafe {
            let buffer = call!(LLVMCreateMemoryBufferWithMemoryRangeCopy(
                text.as_ptr().cast(),
                text.len(),
                c"".as_ptr()
            ));
            let failed = call!(LLVMParseIRInContext2(self.raw, buffer, &mut raw, &mut message));
            call!(LLVMDisposeMemoryBuffer(buffer));
            ensure!(failed == 0, "LLVM cannot parse IR: {}", take_message(message));
        }
        Ok(self.own(raw))
    }
}

/// # Safety
///
/// The buffer is not used after `bytes` ends.
unsafe fn borrow(bytes: &[u8]) -> sys::LLVMMemoryBufferRef {
    // SAFETY: the pointer and the length are those of `bytes`, which outlives every use of the buffer.
    unsafe {
        call!(LLVMCreateMemoryBufferWithMemoryRange(bytes.as_ptr().cast(), bytes.len(), c"".as_ptr(), 0))
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: every module borrows the context, so none is left.
        unsafe { call!(LLVMContextDispose(self.raw)) }
    }
}

pub struct Module<'c> {
    pub(super) raw: sys::LLVMModuleRef,
    pub(super) context: &'c Context,
    /// Instructions that have been replaced, and wait for [`sweep`](Self::sweep).
    pub(super) retired: RefCell<Vec<sys::LLVMValueRef>>,
}

macro_rules! members {
    ($module:expr, $first:ident, $next:ident) => {
        // SAFETY: the module is borrowed, so its members stay.
        list(unsafe { call!($first($module.raw)) }, |raw| unsafe { call!($next(raw)) })
            .map(|raw| Global(Value { raw, module: $module }))
    };
}

impl<'c> Module<'c> {
    pub fn context(&self) -> &'c Context {
        self.context
    }

    pub fn functions(&self) -> Vec<Function<'_>> {
        members!(self, LLVMGetFirstFunction, LLVMGetNextFunction).map(Function).collect()
    }

    /// The functions that have a body.
    pub fn definitions(&self) -> Vec<Function<'_>> {
        self.functions().into_iter().filter(|function| function.is_defined()).collect()
    }

    /// The instructions of all functions.
    pub fn instructions(&self) -> Vec<super::Instruction<'_>> {
        self.definitions().into_iter().flat_map(Function::instructions).collect()
    }

    /// Lets `globaldce` remove the global with this name once nothing uses it.
    pub fn release(&self, name: &str) {
        self.global(name).inspect(|global| global.internalise());
    }

    pub fn variables(&self) -> Vec<Variable<'_>> {
        members!(self, LLVMGetFirstGlobal, LLVMGetNextGlobal).map(Variable).collect()
    }

    /// Functions, variables and aliases.
    pub fn globals(&self) -> Vec<Global<'_>> {
        members!(self, LLVMGetFirstFunction, LLVMGetNextFunction)
            .chain(members!(self, LLVMGetFirstGlobal, LLVMGetNextGlobal))
            .chain(members!(self, LLVMGetFirstGlobalAlias, LLVMGetNextGlobalAlias))
            .collect()
    }

    pub fn global(&self, name: &str) -> Option<Global<'_>> {
        let (start, len) = (name.as_ptr().cast(), name.len());
        // SAFETY: look-ups in a live module.
        let found = unsafe {
            [
                call!(LLVMGetNamedFunctionWithLength(self.raw, start, len)),
                call!(LLVMGetNamedGlobalWithLength(self.raw, start, len)),
                call!(LLVMGetNamedGlobalAlias(self.raw, start, len)),
            ]
        };
        found.into_iter().find_map(|raw| self.value(raw)).map(Global)
    }

    pub fn function(&self, name: &str) -> Option<Function<'_>> {
        self.global(name)?.as_function()
    }

    /// The global called `name`. If there is none, declares a function or a variable, as `ty` is.
    pub fn declare<'m>(&'m self, name: &str, ty: Type<'m>) -> Global<'m> {
        self.global(name).unwrap_or_else(|| {
            let name = c_string(name);
            // SAFETY: each call gets the kind of type that it needs.
            let raw = unsafe {
                match ty.is_function() {
                    true => call!(LLVMAddFunction(self.raw, name.as_ptr(), ty.raw)),
                    false => call!(LLVMAddGlobal(self.raw, ty.raw, name.as_ptr())),
                }
            };
            Global(Value { raw, module: self })
        })
    }

    pub(super) fn value(&self, raw: sys::LLVMValueRef) -> Option<Value<'_>> {
        (!raw.is_null()).then_some(Value { raw, module: self })
    }

    /// Deletes the instructions that have been replaced.
    pub fn sweep(&mut self) {
        for instruction in self.retired.take() {
            // SAFETY: nothing uses it, it was retired once, and no handle outlives this exclusive borrow.
            unsafe { call!(LLVMInstructionEraseFromParent(instruction)) }
        }
    }

    /// Moves `other` in: its exported definitions, and whatever they or this module need of the rest.
    pub fn link(&mut self, mut other: Module<'c>) -> Result<()> {
        assert_eq!(self.context.raw, other.context.raw);
        self.sweep();
        other.sweep();
        let other = ManuallyDrop::new(other);
        // SAFETY: the modules share a context, and the call destroys the second.
        let failed = unsafe {
            call!(LLVMSetTarget(other.raw, call!(LLVMGetTarget(self.raw))));
            call!(LLVMSetDataLayout(other.raw, call!(LLVMGetDataLayoutStr(self.raw))));
            call!(LLVMSetModuleInlineAsm2(other.raw, c"".as_ptr(), 0));
            call!(LLVMLinkModules2(self.raw, other.raw))
        };
        self.context.check(failed, "link")
    }

    /// Like [`link`](Self::link), for only what this module declares.
    pub fn link_needed(&mut self, library: Module<'c>) -> Result<()> {
        library.globals().into_iter().filter(|global| global.is_exported()).for_each(Global::link_on_demand);
        self.link(library)
    }

    /// Deletes `llvm.used` and its kind, which would keep host symbols alive.
    pub fn drop_linker_lists(&mut self) {
        let lists = self.variables().into_iter().filter(|variable| variable.name().starts_with("llvm."));
        for raw in lists.map(|variable| variable.raw).collect::<Vec<_>>() {
            // SAFETY: nothing may refer to these variables, and no handle outlives this exclusive borrow.
            unsafe { call!(LLVMDeleteGlobal(raw)) }
        }
    }

    pub fn strip_debug_info(&mut self) {
        self.sweep();
        // SAFETY: no handle outlives this exclusive borrow.
        unsafe { call!(LLVMStripModuleDebugInfo(self.raw)) };
    }

    /// Runs a pipeline, written as for `opt -passes`.
    pub fn run_passes<'t>(&mut self, passes: &str, machine: impl Into<Option<&'t Machine>>) -> Result<()> {
        self.run_pipeline(None, passes, machine.into())
    }

    /// Runs a pipeline of function passes on the function `name`.
    pub fn run_passes_on(&mut self, name: &str, passes: &str) -> Result<()> {
        let function =
            self.function(name).filter(|function| function.is_defined()).expect("it is defined").raw;
        self.run_pipeline(Some(function), passes, None)
    }

    fn run_pipeline(
        &mut self,
        function: Option<sys::LLVMValueRef>,
        passes: &str,
        machine: Option<&Machine>,
    ) -> Result<()> {
        self.sweep();
        let machine = machine.map_or(null_mut(), |machine| machine.raw);
        let passes = c_string(passes);
        // SAFETY: no handle outlives this exclusive borrow. The options and the message are freed once.
        unsafe {
            let options = call!(LLVMCreatePassBuilderOptions());
            call!(LLVMPassBuilderOptionsSetLoopVectorization(options, 0));
            call!(LLVMPassBuilderOptionsSetLoopInterleaving(options, 0));
            let error = match function {
                Some(function) => call!(LLVMRunPassesOnFunction(function, passes.as_ptr(), machine, options)),
                None => call!(LLVMRunPasses(self.raw, passes.as_ptr(), machine, options)),
            };
            call!(LLVMDisposePassBuilderOptions(options));
            if !error.is_null() {
                let message = call!(LLVMGetErrorMessage(error));
                let text = CStr::from_ptr(message).to_string_lossy().into_owned();
                call!(LLVMDisposeErrorMessage(message));
                bail!("LLVM cannot run its passes: {text}");
            }
        }
        self.context.check(0, "optimise")
    }

    pub fn verify(&mut self) -> Result<()> {
        self.sweep();
        let (action, mut message) = (sys::LLVMVerifierFailureAction::LLVMReturnStatusAction, null_mut());
        // SAFETY: it reads the module, and hands over a message.
        let (broken, message) =
            unsafe { (call!(LLVMVerifyModule(self.raw, action, &mut message)), take_message(message)) };
        ensure!(broken == 0, "the code is not valid IR: {message}");
        Ok(())
    }

    /// Like [`verify`](Self::verify), and quick if the function `name` is valid.
    pub fn verify_function(&mut self, name: &str) -> Result<()> {
        let (function, action) = (
            self.function(name).expect("it exists").raw,
            sys::LLVMVerifierFailureAction::LLVMReturnStatusAction,
        );
        // SAFETY: it reads the function.
        if unsafe { call!(LLVMVerifyFunction(function, action)) } == 0 { Ok(()) } else { self.verify() }
    }

    /// The module as textual IR.
    pub fn text(&mut self) -> String {
        self.sweep();
        // SAFETY: the call reads the module, and hands over a message.
        unsafe { take_message(call!(LLVMPrintModuleToString(self.raw))) }
    }

    pub fn duplicate(&mut self) -> Self {
        self.sweep();
        // SAFETY: the call hands over a module of the same context.
        self.context.own(unsafe { call!(LLVMCloneModule(self.raw)) })
    }

    pub fn bitcode(&mut self) -> Vec<u8> {
        self.sweep();
        // SAFETY: the call hands over the buffer.
        unsafe { take_buffer(call!(LLVMWriteBitcodeToMemoryBuffer(self.raw))) }
    }

    /// Bitcode with the summary that ThinLTO needs. Of all that the C interface offers, only this pass writes one.
    pub fn thin_bitcode(mut self) -> Result<Vec<u8>> {
        self.run_passes("embed-bitcode<thinlto>", None)?;
        let embedded =
            self.global("llvm.embedded.object").and_then(|global| global.as_variable()?.initial_value());
        match embedded.and_then(Value::pieces).and_then(|mut pieces| pieces.pop()) {
            Some(Piece::Bytes(bytes)) => Ok(bytes),
            _ => bail!("LLVM cannot write bitcode with a summary"),
        }
    }
}

impl Drop for Module<'_> {
    fn drop(&mut self) {
        // SAFETY: this is the owner, and every value borrows it.
        unsafe { call!(LLVMDisposeModule(self.raw)) }
    }
}
