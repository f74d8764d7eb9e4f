//! One instruction of a debug set.

use crate::input::{DebugDialect, Id, Instruction, InstructionSet, Module};
use rspirv::spirv::NonsemanticShaderDebuginfo100Op as Kind;

#[derive(Clone, Copy)]
pub struct Entry<'m> {
    pub result: Id,
    /// `None` for one that only `NonSemantic.Shader.DebugInfo.200` has.
    pub kind: Option<Kind>,
    pub dialect: DebugDialect,
    pub operands: &'m [u32],
}

impl<'m> Entry<'m> {
    pub fn new(module: &Module, instruction: &'m Instruction) -> Option<Self> {
        let [_, kind, operands @ ..] = &instruction.operands[..] else { return None };
        match module.set_of(instruction)? {
            InstructionSet::Debug(dialect) => {
                Some(Entry { result: instruction.id, kind: Kind::from_u32(*kind), dialect, operands })
            }
            _ => None,
        }
    }

    /// 0, which names nothing, where the operand is absent.
    pub fn id(self, index: usize) -> Id {
        self.operands.get(index).copied().unwrap_or(0)
    }

    pub fn rest(self, start: usize) -> &'m [u32] {
        self.operands.get(start..).unwrap_or_default()
    }

    pub fn has_literals(self) -> bool {
        self.dialect == DebugDialect::OpenCl
    }

    pub fn is_function(self) -> bool {
        matches!(self.kind, Some(Kind::DebugFunction | Kind::DebugFunctionDeclaration))
    }

    /// The function or variable that this ties to an entry, and that entry.
    pub fn described(&self) -> Option<(Id, Id)> {
        match self.kind? {
            Kind::DebugFunction if self.has_literals() => Some((self.id(9), self.result)),
            Kind::DebugFunctionDefinition => Some((self.id(1), self.id(0))),
            Kind::DebugGlobalVariable => Some((self.id(7), self.result)),
            _ => None,
        }
    }
}
