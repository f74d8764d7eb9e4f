//! Collectives of work-groups and of sub-groups: votes, broadcasts, reductions, scans and copies.

use super::{Body, Outcome};
use crate::error::{Result, unsupported};
use crate::input::Instruction;
use crate::llvm::mangle::Argument;
use crate::llvm::{Space, Type, Value};
use rspirv::spirv::{GroupOperation, Op, Scope};

#[derive(Clone, Copy, PartialEq)]
pub enum Group {
    Work,
    Sub,
}

impl Group {
    fn prefix(self) -> &'static str {
        match self {
            Group::Work => "work_group",
            Group::Sub => "sub_group",
        }
    }
}

/// The operation's name in OpenCL C, and whether its integers are signed.
fn combiner(op: Op) -> Option<(&'static str, bool)> {
    use Op::*;
    Some(match op {
        GroupIAdd | GroupFAdd | GroupNonUniformIAdd | GroupNonUniformFAdd => ("add", false),
        GroupIMulKHR | GroupFMulKHR | GroupNonUniformIMul | GroupNonUniformFMul => ("mul", false),
        GroupSMin | GroupFMin | GroupNonUniformSMin | GroupNonUniformFMin => ("min", true),
        GroupSMax | GroupFMax | GroupNonUniformSMax | GroupNonUniformFMax => ("max", true),
        GroupUMin | GroupNonUniformUMin => ("min", false),
        GroupUMax | GroupNonUniformUMax => ("max", false),
        GroupBitwiseAndKHR | GroupLogicalAndKHR | GroupNonUniformBitwiseAnd | GroupNonUniformLogicalAnd => {
            ("and", false)
        }
        GroupBitwiseOrKHR | GroupLogicalOrKHR | GroupNonUniformBitwiseOr | GroupNonUniformLogicalOr => ("or", false),
        GroupBitwiseXorKHR | GroupLogicalXorKHR | GroupNonUniformBitwiseXor | GroupNonUniformLogicalXor => {
            ("xor", false)
        }
        _ => return None,
    })
}

impl Body<'_, '_> {
    pub(super) fn group(&mut self, instruction: &Instruction) -> Outcome {
        Ok(Some(match instruction.op {
            Op::GroupAll | Op::GroupAny => {
                let vote = if instruction.op == Op::GroupAll { "all" } else { "any" };
                self.vote(&format!("{}_{vote}", self.group_of(instruction)?.prefix()), instruction)?
            }
            Op::GroupBroadcast => self.broadcast(instruction)?,
            Op::GroupAsyncCopy => self.asynchronous_copy(instruction)?,
            Op::GroupWaitEvents => {
                let [count, events] = self.operands(instruction, 1)?;
                let events = Argument::signed(&self.in_space(&events, Space::Generic)).writing(&Type::Event);
                self.built_in("wait_group_events", &Type::Void, &[Argument::signed(&count), events])?
            }
            op => return combiner(op).map(|(name, signed)| self.combine(instruction, name, signed)).transpose(),
        }))
    }

    /// The execution scope, which is the first operand.
    pub(super) fn group_of(&self, instruction: &Instruction) -> Result<Group> {
        match self.operand(instruction, 0)?.unsigned().and_then(|scope| Scope::from_u32(scope as u32)) {
            Some(Scope::Workgroup) => Ok(Group::Work),
            Some(Scope::Subgroup) => Ok(Group::Sub),
            Some(scope) => Err(unsupported!("Op{:?} in the scope {scope:?}", instruction.op)),
            None => Err(unsupported!("Op{:?} in a scope that is not a constant", instruction.op)),
        }
    }

    /// Calls a built-in that gives a truth as an `int`.
    pub(super) fn test(&mut self, name: &str, arguments: &[Argument]) -> Result<Value> {
        let answer = self.built_in(name, &Type::INT, arguments)?;
        Ok(self.compare_with("ne", &answer, 0))
    }

    pub(super) fn vote(&mut self, name: &str, instruction: &Instruction) -> Result<Value> {
        let condition = self.as_uint(&self.operand(instruction, 1)?);
        self.test(name, &[Argument::signed(&condition)])
    }

    /// Applies a built-in that moves values between work-items to each component, as an integer of 32 or 64 bits.
    pub(super) fn exchange(&mut self, name: &str, value: &Value, selectors: &[Value]) -> Result<Value> {
        let bits = self.reinterpret(value, &value.ty.as_integers());
        let mut results = Vec::new();
        for component in self.components(&bits) {
            let word = self.resize(&component, &Type::Int(component.ty.bits().max(32)), false);
            let arguments: Vec<Argument> = [&word].into_iter().chain(selectors).map(Argument::unsigned).collect();
            let moved = self.built_in(name, &word.ty, &arguments)?;
            results.push(self.resize(&moved, &component.ty, false));
        }
        let moved = self.assemble(&bits.ty, &results);
        Ok(self.reinterpret(&moved, &value.ty))
    }

    fn broadcast(&mut self, instruction: &Instruction) -> Result<Value> {
        let (group, [value, source]) = (self.group_of(instruction)?, self.operands(instruction, 1)?);
        let ty = if group == Group::Work { Type::LONG } else { Type::INT };
        let ids: Vec<Value> = self.components(&source).iter().map(|id| self.resize(id, &ty, false)).collect();
        self.exchange(&format!("{}_broadcast", group.prefix()), &value, &ids)
    }

    fn combine(&mut self, instruction: &Instruction, combiner: &str, signed: bool) -> Result<Value> {
        let is_non_uniform =
            (Op::GroupNonUniformIAdd as u32..=Op::GroupNonUniformLogicalXor as u32).contains(&(instruction.op as u32));
        let prefix = match self.group_of(instruction)? {
            Group::Work => "work_group",
            Group::Sub if is_non_uniform => "sub_group_non_uniform",
            Group::Sub => "sub_group",
        };
        let name = match instruction.member(1, GroupOperation::from_u32)? {
            GroupOperation::Reduce => format!("{prefix}_reduce_{combiner}"),
            GroupOperation::InclusiveScan => format!("{prefix}_scan_inclusive_{combiner}"),
            GroupOperation::ExclusiveScan => format!("{prefix}_scan_exclusive_{combiner}"),
            GroupOperation::ClusteredReduce => format!("sub_group_clustered_reduce_{combiner}"),
            other => return Err(unsupported!("the group operation {other:?}")),
        };
        let value = self.operand(instruction, 2)?;
        let cluster = self.remaining_operands(instruction, 3)?.first().map(|size| self.as_uint(size));
        let mut results = Vec::new();
        for component in self.components(&value) {
            let call = |body: &mut Self, word: &Value| {
                let arguments = [Argument::new(word, signed)].into_iter().chain(cluster.iter().map(Argument::unsigned));
                body.built_in(&name, &word.ty, &arguments.collect::<Vec<_>>())
            };
            results.push(self.as_word(&component, matches!(combiner, "min" | "max"), call)?);
        }
        Ok(self.assemble(&value.ty, &results))
    }

    /// Applies `operation` to a narrow integer as one of 32 bits. At the top of the word, it keeps its order and the
    /// identities of `min` and `max`.
    fn as_word(
        &mut self,
        value: &Value,
        at_top: bool,
        operation: impl Fn(&mut Self, &Value) -> Result<Value>,
    ) -> Result<Value> {
        let Type::Int(bits @ ..32) = value.ty else { return operation(self, value) };
        let (word, shift) = (self.as_uint(value), if at_top { 32 - u64::from(bits) } else { 0 });
        let word = self.with_number("shl", &word, shift);
        let result = operation(self, &word)?;
        let result = self.with_number("lshr", &result, shift);
        Ok(self.resize(&result, &value.ty, false))
    }

    fn asynchronous_copy(&mut self, instruction: &Instruction) -> Result<Value> {
        let [target, source, count, stride, event] = self.operands(instruction, 1)?;
        let element = self.unit.pointee(&target.ty)?;
        let arguments = [
            Argument::signed(&target).writing(&element),
            Argument::signed(&source).reading(&element),
            Argument::unsigned(&self.as_size(&count)),
            Argument::unsigned(&self.as_size(&stride)),
            Argument::signed(&self.reinterpret(&event, &Type::Event)),
        ];
        self.built_in("async_work_group_strided_copy", &Type::Event, &arguments)
    }
}
