//! Functions and global variables.

use std::ops::Deref;
use std::ptr::null_mut;

use super::api::{call, copy_text, sys};
use super::instruction::Builder;
use super::value::is;
use super::{Instruction, Type, Value};

/// Declares a checked handle that can be used as a more general one.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident: $parent:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub struct $name<'m>(pub(super) $parent<'m>);

        impl<'m> Deref for $name<'m> {
            type Target = $parent<'m>;

            fn deref(&self) -> &Self::Target {
                &self.0
            }
        }
    };
}

pub(super) use handle;

handle!(
    /// A function, a variable or an alias.
    Global: Value
);
handle!(Function: Global);
handle!(Variable: Global);

impl<'m> Global<'m> {
    pub fn is_defined(self) -> bool {
        // SAFETY: a query on a global.
        unsafe { call!(LLVMIsDeclaration(self.raw)) == 0 }
    }

    /// Whether this is a definition that other modules can refer to.
    pub fn is_exported(self) -> bool {
        use sys::LLVMLinkage::*;
        // SAFETY: a query on a global.
        let linkage = unsafe { call!(LLVMGetLinkage(self.raw)) };
        self.is_defined()
            && !matches!(linkage, LLVMInternalLinkage | LLVMPrivateLinkage | LLVMAppendingLinkage)
    }

    /// Also forgets all else that was meant for the host's linker.
    fn set_linkage(self, linkage: sys::LLVMLinkage) {
        let is_object = is!(self, LLVMIsAGlobalObject);
        // SAFETY: only objects have a comdat and a section; the rest suits any global.
        unsafe {
            if is_object {
                call!(LLVMSetComdat(self.raw, null_mut()));
                call!(LLVMSetSection(self.raw, c"".as_ptr()));
            }
            call!(LLVMSetVisibility(self.raw, sys::LLVMVisibility::LLVMDefaultVisibility));
            call!(LLVMSetLinkage(self.raw, linkage));
        }
    }

    pub fn export(self) {
        self.set_linkage(sys::LLVMLinkage::LLVMExternalLinkage);
    }

    pub fn internalise(self) {
        self.set_linkage(sys::LLVMLinkage::LLVMInternalLinkage);
    }

    /// Lets the linker leave this definition behind unless something refers to it.
    pub fn link_on_demand(self) {
        self.set_linkage(sys::LLVMLinkage::LLVMLinkOnceODRLinkage);
    }

    /// Makes this a copy of a definition in another module, which the optimiser may use, but does not emit.
    pub fn keep_for_inlining(self) {
        self.set_linkage(sys::LLVMLinkage::LLVMAvailableExternallyLinkage);
    }

    /// The type of the function or of the variable's contents.
    pub fn value_type(self) -> Type<'m> {
        // SAFETY: a query on a global.
        Type { raw: unsafe { call!(LLVMGlobalGetValueType(self.raw)) }, module: self.module }
    }

    pub fn aliasee(self) -> Option<Global<'m>> {
        is!(self, LLVMIsAGlobalAlias).then(|| self.operand(0))?.as_global()
    }

    /// The globals that the body or the initial value names, with repeats.
    pub fn references(self) -> Vec<Global<'m>> {
        let mut found = Vec::new();
        let body = self.as_function().map(Function::instructions).unwrap_or_default();
        for operand in self.operands().chain(body.into_iter().flat_map(|each| each.operands())) {
            operand.collect_globals(&mut found);
        }
        found
    }
}

impl<'m> Variable<'m> {
    pub fn initial_value(self) -> Option<Value<'m>> {
        // SAFETY: a query on a variable.
        self.module.value(unsafe { call!(LLVMGetInitializer(self.raw)) })
    }

    pub fn is_constant(self) -> bool {
        // SAFETY: a query on a variable.
        unsafe { call!(LLVMIsGlobalConstant(self.raw)) != 0 }
    }

    pub fn is_thread_local(self) -> bool {
        // SAFETY: a query on a variable.
        unsafe { call!(LLVMIsThreadLocal(self.raw)) != 0 }
    }

    pub fn make_constant(self) {
        // SAFETY: a flag of a variable.
        unsafe { call!(LLVMSetGlobalConstant(self.raw, 1)) }
    }

    /// Makes the initial value all zeros.
    pub fn zero(self) {
        // SAFETY: the constant has the variable's type.
        unsafe { call!(LLVMSetInitializer(self.raw, call!(LLVMConstNull(self.value_type().raw)))) }
    }

    /// Turns the definition into a declaration.
    pub fn undefine(self) {
        // SAFETY: null removes the initial value.
        unsafe { call!(LLVMSetInitializer(self.raw, null_mut())) };
        self.export();
    }
}

impl<'m> Function<'m> {
    /// Reads the body, if the module was [opened](super::Context::open) without.
    pub fn load(self) {
        // SAFETY: a pass manager with no passes only materialises the function.
        unsafe {
            let manager = call!(LLVMCreateFunctionPassManagerForModule(self.module.raw));
            call!(LLVMRunFunctionPassManager(manager, self.raw));
            call!(LLVMDisposePassManager(manager));
        }
    }

    pub fn parameters(self) -> Vec<Value<'m>> {
        // SAFETY: each index is below the count.
        unsafe {
            (0..call!(LLVMCountParams(self.raw)))
                .map(|k| self.beside(call!(LLVMGetParam(self.raw, k))))
                .collect()
        }
    }

    pub fn return_type(self) -> Type<'m> {
        // SAFETY: a function's value type is a function type.
        Type { raw: unsafe { call!(LLVMGetReturnType(self.value_type().raw)) }, module: self.module }
    }

    /// The instructions that call this function directly.
    pub fn calls(self) -> Vec<Instruction<'m>> {
        let users = self.users().into_iter().filter_map(Value::as_instruction);
        users.filter(|user| user.callee() == Some(**self)).collect()
    }

    pub fn is_address_taken(self) -> bool {
        self.users().len() > self.calls().len()
            || self.calls().iter().any(|call| call.arguments().contains(&**self))
    }

    pub fn has_attribute(self, name: &str) -> bool {
        // SAFETY: a query on a function.
        !unsafe { call!(LLVMGetEnumAttributeAtIndex(self.raw, sys::LLVMAttributeFunctionIndex, kind(name))) }
            .is_null()
    }

    /// Adds one of LLVM's own attributes that has no value.
    pub fn add_attribute(self, name: &str) {
        assert_ne!(kind(name), 0);
        // SAFETY: the kind exists.
        unsafe {
            let attribute = call!(LLVMCreateEnumAttribute(self.module.context.raw, kind(name), 0));
            call!(LLVMAddAttributeAtIndex(self.raw, sys::LLVMAttributeFunctionIndex, attribute));
        }
    }

    /// The value of an attribute that is text.
    pub fn attribute(self, name: &str) -> Option<String> {
        let (place, mut len) = (sys::LLVMAttributeFunctionIndex, 0);
        // SAFETY: the length is the name's, and LLVM gives that of the value.
        unsafe {
            let found = call!(LLVMGetStringAttributeAtIndex(
                self.raw,
                place,
                name.as_ptr().cast(),
                name.len() as u32
            ));
            (!found.is_null())
                .then(|| copy_text(call!(LLVMGetStringAttributeValue(found, &mut len)), len as usize))
        }
    }

    /// Sets an attribute that is text.
    pub fn set_attribute(self, name: &str, value: &str) {
        let [(name, name_len), (value, value_len)] =
            [name, value].map(|text| (text.as_ptr().cast(), text.len() as u32));
        // SAFETY: LLVM copies both strings.
        unsafe {
            let attribute =
                call!(LLVMCreateStringAttribute(self.module.context.raw, name, name_len, value, value_len));
            call!(LLVMAddAttributeAtIndex(self.raw, sys::LLVMAttributeFunctionIndex, attribute));
        }
    }

    pub fn remove_attribute(self, name: &str) {
        let (raw, place) = (self.raw, sys::LLVMAttributeFunctionIndex);
        // SAFETY: removing what is absent does nothing.
        unsafe {
            match kind(name) {
                0 => call!(LLVMRemoveStringAttributeAtIndex(
                    raw,
                    place,
                    name.as_ptr().cast(),
                    name.len() as u32
                )),
                kind => call!(LLVMRemoveEnumAttributeAtIndex(raw, place, kind)),
            }
        }
    }

    /// Gives the function C's calling convention.
    pub fn reset_convention(self) {
        // SAFETY: a property of a function.
        unsafe { call!(LLVMSetFunctionCallConv(self.raw, sys::LLVMCallConv::LLVMCCallConv as u32)) }
    }

    /// Removes the personality routine, once no landing pad needs it.
    pub fn drop_personality(self) {
        // SAFETY: null removes it.
        unsafe { call!(LLVMSetPersonalityFn(self.raw, null_mut())) }
    }

    /// Gives a declaration a body that calls `callee`, which does not return.
    pub fn define_as_exit(self, callee: Function<'m>, arguments: &[Value<'m>]) {
        assert!(!self.is_defined());
        // SAFETY: the block is new, and ends with its terminator.
        unsafe {
            let block = call!(LLVMAppendBasicBlockInContext(self.module.context.raw, self.raw, c"".as_ptr()));
            let builder = Builder::new(self.module);
            call!(LLVMPositionBuilderAtEnd(builder.raw, block));
            builder.call(callee.value_type(), **callee, arguments);
            call!(LLVMBuildUnreachable(builder.raw));
        }
    }
}

/// LLVM's number for one of its own attributes; zero for one that is a plain string.
pub(super) fn kind(name: &str) -> u32 {
    // SAFETY: the length is the string's.
    unsafe { call!(LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len())) }
}
