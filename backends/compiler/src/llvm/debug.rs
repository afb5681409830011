//! Source locations: reading rustc's, and writing the compiler's own.

use std::ptr::null_mut;

use super::api::{call, copy_text, sys};
use super::{Function, Instruction, Module};

/// A place in a source file, perhaps inlined at another.
#[derive(Clone, Copy)]
pub struct Location<'m> {
    raw: sys::LLVMMetadataRef,
    module: &'m Module<'m>,
}

/// A block, a function, a type or a namespace.
#[derive(Clone, Copy)]
pub struct Scope<'m> {
    raw: sys::LLVMMetadataRef,
    module: &'m Module<'m>,
}

impl<'m> Instruction<'m> {
    pub fn location(self) -> Option<Location<'m>> {
        // SAFETY: a query on an instruction.
        let raw = unsafe { call!(LLVMInstructionGetDebugLoc(self.raw)) };
        (!raw.is_null()).then_some(Location { raw, module: self.module })
    }

    /// Places this instruction at `line` of its function, which has been given a scope.
    pub fn set_line(self, line: u32) {
        let scope = self.function().scope().expect("`add_scopes` ran");
        // SAFETY: the scope is a function's.
        unsafe {
            let at = call!(LLVMDIBuilderCreateDebugLocation(
                self.module.context.raw,
                line,
                0,
                scope.raw,
                null_mut()
            ));
            call!(LLVMInstructionSetDebugLoc(self.raw, at));
        }
    }
}

impl<'m> Function<'m> {
    pub fn scope(self) -> Option<Scope<'m>> {
        // SAFETY: a query on a function.
        let raw = unsafe { call!(LLVMGetSubprogram(self.raw)) };
        (!raw.is_null()).then_some(Scope { raw, module: self.module })
    }
}

impl<'m> Location<'m> {
    /// The same for equal locations, and only for them, while the context lives.
    pub fn key(self) -> usize {
        self.raw.addr()
    }

    pub fn line(self) -> u32 {
        // SAFETY: a query on a location.
        unsafe { call!(LLVMDILocationGetLine(self.raw)) }
    }

    pub fn column(self) -> u32 {
        // SAFETY: a query on a location.
        unsafe { call!(LLVMDILocationGetColumn(self.raw)) }
    }

    pub fn scope(self) -> Scope<'m> {
        // SAFETY: every location has a scope.
        Scope { raw: unsafe { call!(LLVMDILocationGetScope(self.raw)) }, module: self.module }
    }

    pub fn inlined_at(self) -> Option<Self> {
        // SAFETY: a query on a location.
        let raw = unsafe { call!(LLVMDILocationGetInlinedAt(self.raw)) };
        (!raw.is_null()).then_some(Self { raw, ..self })
    }
}

impl Scope<'_> {
    /// As for [`Location::key`].
    pub fn key(self) -> usize {
        self.raw.addr()
    }

    fn is(self, kind: sys::LLVMMetadataKind) -> bool {
        // SAFETY: all metadata has a kind, and a C enum is returned as a number.
        unsafe { call!(LLVMGetMetadataKind(self.raw) -> u32) == kind as u32 }
    }

    /// The C interface has no getters for the fields that every scope keeps in this order: the file, the
    /// parent, the name and, for a function, the symbol.
    fn field(self, index: usize) -> Option<sys::LLVMValueRef> {
        // SAFETY: a scope is a node, and the array is as long as its operands.
        unsafe {
            let node = call!(LLVMMetadataAsValue(self.module.context.raw, self.raw));
            let mut fields = vec![null_mut(); call!(LLVMGetMDNodeNumOperands(node)) as usize];
            call!(LLVMGetMDNodeOperands(node, fields.as_mut_ptr()));
            fields.get(index).copied().filter(|field| !field.is_null())
        }
    }

    fn text(self, index: usize) -> String {
        let mut len = 0;
        // SAFETY: LLVM gives the length of its string, or null for a field that is none.
        self.field(index)
            .map(|field| unsafe { copy_text(call!(LLVMGetMDString(field, &mut len)), len as usize) })
            .unwrap_or_default()
    }

    pub fn parent(self) -> Option<Self> {
        use sys::LLVMMetadataKind::{LLVMDICompileUnitMetadataKind, LLVMDIFileMetadataKind};
        // SAFETY: the field wraps metadata.
        let parent = Self { raw: unsafe { call!(LLVMValueAsMetadata(self.field(1)?)) }, ..self };
        (!parent.is(LLVMDICompileUnitMetadataKind) && !parent.is(LLVMDIFileMetadataKind)).then_some(parent)
    }

    pub fn name(self) -> String {
        self.text(2)
    }

    /// The symbol and the first line, if this is a function.
    pub fn as_function(self) -> Option<(String, u32)> {
        // SAFETY: the kind is checked.
        self.is(sys::LLVMMetadataKind::LLVMDISubprogramMetadataKind)
            .then(|| (self.text(3), unsafe { call!(LLVMDISubprogramGetLine(self.raw)) }))
    }

    /// The directory in which rustc ran, and the file's name from there.
    pub fn file(self) -> Option<(String, String)> {
        let mut len = 0;
        // SAFETY: LLVM gives the lengths of its strings.
        unsafe {
            let file = call!(LLVMDIScopeGetFile(self.raw));
            (!file.is_null()).then(|| {
                let directory = copy_text(call!(LLVMDIFileGetDirectory(file, &mut len)), len as usize);
                (directory, copy_text(call!(LLVMDIFileGetFilename(file, &mut len)), len as usize))
            })
        }
    }
}

impl Module<'_> {
    /// Gives each definition a scope in one nameless file, so that its instructions can have lines. The
    /// code generator then writes line directives and no other debug information.
    pub fn add_scopes(&self) {
        // LLVM's `DebugDirectivesOnly`, which the C enum lacks. With any other kind, PTX is marked as a
        // debug build, and the driver does not optimise it.
        const DIRECTIVES_ONLY: u32 = 3;
        let (name, none) = (c"einkorn".as_ptr(), c"".as_ptr());
        // SAFETY: the lengths are the strings', and the explicit signature is that of the C header.
        unsafe {
            let builder = call!(LLVMCreateDIBuilder(self.raw));
            let file = call!(LLVMDIBuilderCreateFile(builder, name, 7, none, 0));
            let language = sys::LLVMDWARFSourceLanguage::LLVMDWARFSourceLanguageC99;
            call!(LLVMDIBuilderCreateCompileUnit(
                builder, language, file, none, 0_usize, 1_i32, none, 0_usize, 0_u32, none, 0_usize,
                DIRECTIVES_ONLY, 0_u32, 0_i32, 0_i32, none, 0_usize, none, 0_usize
            ) -> sys::LLVMMetadataRef);
            let ty = call!(LLVMDIBuilderCreateSubroutineType(builder, file, null_mut(), 0, 0));
            for function in self.definitions() {
                let scope = call!(LLVMDIBuilderCreateFunction(
                    builder, file, name, 7, none, 0, file, 0, ty, 1, 1, 0, 0, 1
                ));
                call!(LLVMSetSubprogram(function.raw, scope));
            }
            call!(LLVMDIBuilderFinalize(builder));
            call!(LLVMDisposeDIBuilder(builder));
        }
    }
}
