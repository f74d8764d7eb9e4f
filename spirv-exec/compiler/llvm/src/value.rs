//! The handle of a value, its operands and users, and how it is replaced and erased.

use crate::ffi::{FromRaw, copy_text, take_message};
use crate::{Module, Opcode, Type, ValueKind};
use llvm_sys::{core::*, prelude::*};
use smallvec::SmallVec;

/// An instruction, a parameter, a constant, a function or a variable.
#[derive(Clone, Copy)]
pub struct Value<'m> {
    raw: LLVMValueRef,
    module: &'m Module<'m>,
}

pub type Operands<'m> = SmallVec<[Value<'m>; 4]>;

impl<'m> Value<'m> {
    /// For a pointer that LLVM has just given, and which is therefore live.
    pub(crate) fn optional(module: &'m Module<'m>, raw: LLVMValueRef) -> Option<Self> {
        let mut erased = module.erased.borrow_mut();
        if !erased.is_empty() {
            erased.remove(&raw);
        }
        (!raw.is_null()).then_some(Self { raw, module })
    }

    pub(crate) fn new(module: &'m Module<'m>, raw: LLVMValueRef) -> Self {
        Self::optional(module, raw).expect("LLVM gave a value")
    }

    pub(crate) fn related(self, raw: LLVMValueRef) -> Self {
        Self::new(self.module, raw)
    }

    pub(crate) fn raw(self) -> LLVMValueRef {
        assert!(!self.module.erased.borrow().contains(&self.raw), "an LLVM value was used after it was erased");
        self.raw
    }

    /// The pointer of a value that one of LLVM's tests of class accepts.
    #[inline]
    pub(crate) fn raw_as(self, classes: &[unsafe extern "C" fn(LLVMValueRef) -> LLVMValueRef]) -> LLVMValueRef {
        let raw = self.raw();
        assert!(classes.iter().any(|is_a| !ffi!(is_a(raw)).is_null()), "an LLVM value was used as another class");
        raw
    }

    /// The pointer, for use beside the values of `module`.
    pub(crate) fn raw_in(self, module: &Module) -> LLVMValueRef {
        assert_eq!(self.module.raw, module.raw, "an LLVM value was used in another module");
        self.raw()
    }

    pub fn module(self) -> &'m Module<'m> {
        self.module
    }

    pub fn kind(self) -> ValueKind {
        ffi!(LLVMGetValueKind(self.raw()))
    }

    pub fn ty(self) -> Type<'m> {
        Type::new(self.module, ffi!(LLVMTypeOf(self.raw())))
    }

    pub fn name(self) -> String {
        let mut length = 0;
        let start = ffi!(LLVMGetValueName2(self.raw(), &mut length));
        copy_text(start, length)
    }

    pub fn set_name(self, name: &str) {
        let raw = checked!(self, LLVMIsAGlobalValue | LLVMIsAArgument | LLVMIsAInstruction);
        ffi!(LLVMSetValueName2(raw, name.as_ptr().cast(), name.len()))
    }

    /// The operation of an instruction or of a constant expression.
    pub fn operator(self) -> Option<Opcode> {
        match self.kind() {
            ValueKind::LLVMConstantExprValueKind => Some(ffi!(LLVMGetConstOpcode(self.raw))),
            _ => self.opcode(),
        }
    }

    /// For a call, only its arguments count.
    fn operand_count(self) -> u32 {
        let raw = checked!(self, LLVMIsAUser);
        if self.is(Opcode::LLVMCall) { ffi!(LLVMGetNumArgOperands(raw)) } else { ffi!(LLVMGetNumOperands(raw)) as u32 }
    }

    /// Of an instruction or a constant. For a call, its arguments.
    pub fn operands(self) -> Operands<'m> {
        (0..self.operand_count()).map(|index| self.related(ffi!(LLVMGetOperand(self.raw, index)))).collect()
    }

    pub fn operand(self, index: usize) -> Self {
        assert!(index < self.operand_count() as usize, "`{self}` has no operand {index}");
        self.related(ffi!(LLVMGetOperand(self.raw, index as u32)))
    }

    /// The new operand of an instruction has the type of the old one.
    pub fn set_operand(self, index: usize, value: Self) {
        let raw = checked!(self, LLVMIsAInstruction);
        assert!(self.operand(index).ty() == value.ty(), "operand {index} of `{self}` cannot be `{value}`");
        ffi!(LLVMSetOperand(raw, index as u32, value.raw_in(self.module)))
    }

    /// Once for each use. LLVM does not record those of plain constants.
    pub fn users(self) -> Vec<Self> {
        let mut users = Vec::new();
        let mut usage = ffi!(LLVMGetFirstUse(self.raw()));
        while !usage.is_null() {
            users.push(self.related(ffi!(LLVMGetUser(usage))));
            usage = ffi!(LLVMGetNextUse(usage));
        }
        users
    }

    pub fn is_used(self) -> bool {
        !ffi!(LLVMGetFirstUse(self.raw())).is_null()
    }

    /// Makes the users of an instruction, a parameter or a global use another value of its type.
    pub fn replace_uses(self, new: Self) {
        let raw = checked!(self, LLVMIsAGlobalValue | LLVMIsAArgument | LLVMIsAInstruction);
        let may_be_in_constants = self.is_constant();
        assert!(self != new && self.ty() == new.ty(), "`{new}` cannot replace `{self}`");
        assert!(!may_be_in_constants || new.is_constant(), "only a constant can replace `{}`", self.name());
        let (new, constants) = (new.raw_in(self.module), self.dependent_constants());
        ffi!(LLVMReplaceAllUsesWith(raw, new));
        Self::retire(constants);
    }

    /// Removes an instruction, a function or a variable that nothing uses.
    pub fn erase(self) {
        let raw = checked!(self, LLVMIsAInstruction | LLVMIsAFunction | LLVMIsAGlobalVariable);
        assert!(!self.is_used(), "an LLVM value was erased while it was used");
        let mut freed = Vec::new();
        match self.kind() {
            ValueKind::LLVMFunctionValueKind => {
                freed = self.body_to_be_freed();
                freed.extend(self.parameters().inspect(|parameter| parameter.assert_only_used_in(self)));
                ffi!(LLVMDeleteFunction(raw))
            }
            ValueKind::LLVMGlobalVariableValueKind => ffi!(LLVMDeleteGlobal(raw)),
            _ => ffi!(LLVMInstructionEraseFromParent(raw)),
        }
        Self::retire(freed.into_iter().chain([self]));
    }

    pub fn replace_and_erase(self, new: Self) {
        self.replace_uses(new);
        self.erase();
    }

    /// The constants that contain this value. LLVM frees and makes them again when it changes.
    pub(crate) fn dependent_constants(self) -> Vec<Self> {
        if self.is_instruction() {
            return Vec::new();
        }
        let (mut found, mut pending) = (rustc_hash::FxHashSet::default(), vec![self]);
        while let Some(value) = pending.pop() {
            let constants = value.users().into_iter().filter(|user| user.is_constant() && !user.is_global());
            pending.extend(constants.filter(|&constant| found.insert(constant)));
        }
        found.into_iter().collect()
    }

    /// Records that values were freed.
    pub(crate) fn retire(values: impl IntoIterator<Item = Self>) {
        for value in values {
            value.module.erased.borrow_mut().insert(value.raw);
        }
    }
}

impl<'m> FromRaw<'m, LLVMValueRef> for Option<Value<'m>> {
    fn from_raw(module: &'m Module<'m>, raw: LLVMValueRef) -> Self {
        Value::optional(module, raw)
    }
}

impl PartialEq for Value<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.raw == other.raw
    }
}

impl Eq for Value<'_> {}

impl std::hash::Hash for Value<'_> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.raw.hash(state)
    }
}

impl std::fmt::Display for Value<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(take_message(ffi!(LLVMPrintValueToString(self.raw()))).trim())
    }
}
