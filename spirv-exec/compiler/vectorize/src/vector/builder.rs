//! Collects the instructions of one function. Its methods take `&self`, so that calls can be nested.

use super::instruction::{Block, Statement};
use super::types::Source;
use super::{Function, Instruction, Label, Linkage, Manner, Operand, Ty};
use crate::target::Target;
use smallvec::{SmallVec, smallvec};
use softwarp_ir::FunctionId;
use std::cell::{Cell, RefCell};

/// The alignment of stack space: enough for any register.
pub(super) const STACK_ALIGN: u32 = 64;

/// A variable on the stack, which LLVM turns into a register.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    address: Operand,
    pub ty: Ty,
}

/// A stretch of code that need not dominate what follows it. What it computes is of use only while it is open.
#[derive(Clone, Copy)]
pub struct Scope {
    depth: usize,
    number: u32,
}

pub struct Builder<'a> {
    pub target: &'a Target,
    blocks: RefCell<Vec<Block>>,
    allocations: RefCell<Vec<Statement>>,
    parameters: RefCell<Vec<Operand>>,
    /// The last number given to a register, a label or a scope.
    last_number: Cell<u32>,
    open_scopes: RefCell<Vec<u32>>,
    scratch: Operand,
    scratch_used: Cell<u64>,
    scratch_bytes: Cell<u64>,
}

impl<'a> Builder<'a> {
    pub fn new(target: &'a Target) -> Self {
        Self {
            target,
            blocks: RefCell::new(vec![Block { label: Label(0), statements: Vec::new() }]),
            allocations: RefCell::default(),
            parameters: RefCell::default(),
            last_number: Cell::new(1),
            open_scopes: RefCell::new(vec![0]),
            scratch: Operand { ty: Ty::POINTER, source: Source::Register(1) },
            scratch_used: Cell::new(0),
            scratch_bytes: Cell::new(0),
        }
    }

    pub fn finish(self, linkage: Linkage, results: Vec<Ty>) -> Function {
        self.allocate(self.scratch, Ty::I8, self.scratch_bytes.get(), Some(STACK_ALIGN));
        let mut blocks = self.blocks.into_inner();
        blocks[0].statements.splice(0..0, self.allocations.into_inner());
        Function { linkage, parameters: self.parameters.into_inner(), results, blocks }
    }

    fn number(&self) -> u32 {
        self.last_number.set(self.last_number.get() + 1);
        self.last_number.get()
    }

    pub(super) fn register(&self, ty: Ty) -> Operand {
        Operand { ty, source: Source::Register(self.number()) }
    }

    /// Adds a parameter to the function.
    pub fn parameter(&self, ty: Ty) -> Operand {
        let register = self.register(ty);
        self.parameters.borrow_mut().push(register);
        register
    }

    pub(super) fn push(&self, results: SmallVec<[Operand; 1]>, instruction: Instruction) {
        let mut blocks = self.blocks.borrow_mut();
        blocks.last_mut().expect("there is a first block").statements.push(Statement { results, instruction });
    }

    /// Adds an instruction that gives a value of this type.
    pub fn value(&self, ty: Ty, instruction: Instruction) -> Operand {
        let result = self.register(ty);
        self.push(smallvec![result], instruction);
        result
    }

    /// Adds an instruction without a result.
    pub fn effect(&self, instruction: Instruction) {
        self.push(SmallVec::new(), instruction);
    }

    pub fn call(&self, callee: FunctionId, arguments: Vec<Operand>, types: &[Ty]) -> Vec<Operand> {
        let results: SmallVec<_> = types.iter().map(|&ty| self.register(ty)).collect();
        self.push(results.clone(), Instruction::Call(callee, arguments));
        results.into_vec()
    }

    pub fn label(&self) -> Label {
        Label(self.number())
    }

    /// Goes on in a new block. The current one must have been ended.
    pub fn start(&self, label: Label) {
        self.blocks.borrow_mut().push(Block { label, statements: Vec::new() });
    }

    pub(super) fn current_block(&self) -> Label {
        self.blocks.borrow().last().expect("there is a first block").label
    }

    /// Runs `write` in a scope of its own.
    pub fn scoped<T>(&self, write: impl FnOnce() -> T) -> T {
        self.open_scopes.borrow_mut().push(self.number());
        let result = write();
        self.open_scopes.borrow_mut().pop();
        result
    }

    pub fn scope(&self) -> Scope {
        let scopes = self.open_scopes.borrow();
        Scope { depth: scopes.len() - 1, number: scopes[scopes.len() - 1] }
    }

    pub fn is_open(&self, scope: Scope) -> bool {
        self.open_scopes.borrow().get(scope.depth) == Some(&scope.number)
    }

    fn allocate(&self, address: Operand, ty: Ty, count: u64, align: Option<u32>) {
        let instruction = Instruction::Allocate { ty, count, align };
        self.allocations.borrow_mut().push(Statement { results: smallvec![address], instruction });
    }

    pub fn slot(&self, ty: Ty) -> Slot {
        let address = self.register(Ty::POINTER);
        self.allocate(address, ty, 1, None);
        Slot { address, ty }
    }

    pub fn get(&self, slot: Slot) -> Operand {
        self.value(slot.ty, Instruction::Load { pointer: slot.address, align: None, manner: Manner::Plain })
    }

    pub fn set(&self, slot: Slot, value: Operand) {
        assert_eq!(slot.ty, value.ty);
        self.effect(Instruction::Store { value, pointer: slot.address, align: None, manner: Manner::Plain });
    }

    /// Stack space that lasts as long as the function runs.
    pub fn stack(&self, bytes: u64) -> Operand {
        let address = self.register(Ty::POINTER);
        self.allocate(address, Ty::I8, bytes, Some(STACK_ALIGN));
        address
    }

    /// Stack space that lasts until [`Self::release_scratch`].
    pub fn scratch(&self, bytes: u64) -> Operand {
        let offset = self.scratch_used.get();
        self.scratch_used.set(offset + bytes.next_multiple_of(STACK_ALIGN.into()));
        self.scratch_bytes.set(self.scratch_bytes.get().max(self.scratch_used.get()));
        self.pointer_plus(self.scratch, offset)
    }

    pub fn release_scratch(&self) {
        self.scratch_used.set(0);
    }
}
