//! Helpers of the passes that add suspensions.

use softwarp_ir::{BinaryOp, Block, BlockId, Exit, Function, Instruction, LocationId, Op, Predicate, Type, Value};

/// A way from the middle of a block through a suspension, and back.
#[derive(Clone, Copy)]
pub struct Detour {
    head: BlockId,
    suspend: BlockId,
    pub resume: BlockId,
    /// What came after the place where the block was cut.
    pub rest: BlockId,
}

impl Detour {
    /// Cuts `head` before the instruction with this index.
    pub fn new(function: &mut Function, head: BlockId, index: usize) -> Self {
        let rest = function.split_block(head, index);
        let resume = function.blocks.push(Block { exit: Exit::Jump(rest), ..Block::default() });
        let suspend = function.blocks.push(Block { exit: Exit::Jump(resume), ..Block::default() });
        Self { head, suspend, resume, rest }
    }

    pub fn take_if(self, function: &mut Function, condition: Value, suspension: Op, location: Option<LocationId>) {
        Emitter::at_end_of(function, self.suspend, location).add(suspension, Type::Void);
        function.blocks[self.head].exit = Exit::Branch { condition, yes: self.suspend, no: self.rest };
    }
}

/// Appends instructions to a block.
pub struct Emitter<'a> {
    pub function: &'a mut Function,
    block: BlockId,
    location: Option<LocationId>,
}

impl<'a> Emitter<'a> {
    pub fn at_end_of(function: &'a mut Function, block: BlockId, location: Option<LocationId>) -> Self {
        Self { function, block, location }
    }

    pub fn add(&mut self, op: Op, ty: Type) -> Value {
        let value =
            self.function.values.push(Instruction { op, ty, flags: Default::default(), location: self.location });
        self.function.blocks[self.block].body.push(value);
        value
    }

    pub fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        self.add(Op::Binary(op, a, b), self.function.ty(a))
    }

    pub fn binary_constant(&mut self, op: BinaryOp, a: Value, bits: u64) -> Value {
        let b = self.function.constant(self.function.ty(a), bits);
        self.binary(op, a, b)
    }

    pub fn compare_constant(&mut self, predicate: Predicate, a: Value, bits: u64) -> Value {
        let b = self.function.constant(self.function.ty(a), bits);
        self.add(Op::Compare(predicate, a, b), Type::Bool)
    }
}
