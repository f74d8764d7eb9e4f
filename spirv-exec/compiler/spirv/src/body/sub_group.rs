//! What only sub-groups have: ballots, shuffles, and Intel's block reads and writes.

use super::builder::{emit, state};
use super::group::Group;
use super::{Body, Outcome};
use crate::error::{Result, unsupported};
use crate::input::Instruction;
use crate::llvm::mangle::Argument;
use crate::llvm::{Type, Value};
use rspirv::spirv::{BuiltIn, GroupOperation, Op};

/// The built-in for an instruction that moves its value between lanes.
fn exchange(instruction: &Instruction) -> Option<&'static str> {
    Some(match instruction.op {
        Op::GroupNonUniformBroadcast => "sub_group_non_uniform_broadcast",
        Op::GroupNonUniformBroadcastFirst => "sub_group_broadcast_first",
        Op::GroupNonUniformShuffle | Op::SubgroupShuffleINTEL => "sub_group_shuffle",
        Op::GroupNonUniformShuffleXor | Op::SubgroupShuffleXorINTEL => "sub_group_shuffle_xor",
        Op::GroupNonUniformShuffleUp => "sub_group_shuffle_up",
        Op::GroupNonUniformShuffleDown => "sub_group_shuffle_down",
        _ => return None,
    })
}

impl Body<'_, '_> {
    pub(super) fn sub_group(&mut self, instruction: &Instruction) -> Outcome {
        let scoped = (Op::GroupNonUniformElect as u32..=Op::GroupNonUniformShuffleDown as u32)
            .contains(&(instruction.op as u32))
            || instruction.op == Op::GroupNonUniformRotateKHR;
        if scoped && self.group_of(instruction)? != Group::Sub {
            return Err(unsupported!("Op{:?} over a work-group", instruction.op));
        }
        Ok(Some(match instruction.op {
            Op::GroupNonUniformElect => self.test("sub_group_elect", &[])?,
            Op::GroupNonUniformAll => self.vote("sub_group_non_uniform_all", instruction)?,
            Op::GroupNonUniformAny => self.vote("sub_group_non_uniform_any", instruction)?,
            Op::GroupNonUniformAllEqual => self.all_equal(&self.operand(instruction, 1)?)?,
            Op::GroupNonUniformRotateKHR => self.rotate(instruction)?,
            Op::SubgroupShuffleDownINTEL | Op::SubgroupShuffleUpINTEL => self.shuffle_across_two(instruction)?,
            Op::SubgroupBlockReadINTEL => self.block_read(instruction)?,
            Op::SubgroupBlockWriteINTEL => self.block_write(instruction)?,
            _ => {
                let Some(name) = exchange(instruction) else { return self.ballot(instruction) };
                let start = usize::from(scoped);
                let lane: Vec<Value> =
                    self.remaining_operands(instruction, start + 1)?.iter().map(|lane| self.as_uint(lane)).collect();
                self.exchange(name, &self.operand(instruction, start)?, &lane)?
            }
        }))
    }

    fn ballot(&mut self, instruction: &Instruction) -> Outcome {
        let mask = |index| self.operand(instruction, index).map(|mask| Argument::unsigned(&mask));
        let (name, mask) = match instruction.op {
            Op::GroupNonUniformBallot => {
                let condition = Argument::signed(&self.as_uint(&self.operand(instruction, 1)?));
                return self.built_in("sub_group_ballot", &Type::INT.times(4), &[condition]).map(Some);
            }
            Op::GroupNonUniformInverseBallot => return self.test("sub_group_inverse_ballot", &[mask(1)?]).map(Some),
            Op::GroupNonUniformBallotBitExtract => {
                let arguments = [mask(1)?, Argument::unsigned(&self.as_uint(&self.operand(instruction, 2)?))];
                return self.test("sub_group_ballot_bit_extract", &arguments).map(Some);
            }
            Op::GroupNonUniformBallotFindLSB => ("sub_group_ballot_find_lsb", mask(1)?),
            Op::GroupNonUniformBallotFindMSB => ("sub_group_ballot_find_msb", mask(1)?),
            Op::GroupNonUniformBallotBitCount => match instruction.member(1, GroupOperation::from_u32)? {
                GroupOperation::InclusiveScan => ("sub_group_ballot_inclusive_scan", mask(2)?),
                GroupOperation::ExclusiveScan => ("sub_group_ballot_exclusive_scan", mask(2)?),
                _ => ("sub_group_ballot_bit_count", mask(2)?),
            },
            _ => return Ok(None),
        };
        let count = self.built_in(name, &Type::INT, &[mask])?;
        Ok(Some(self.resize(&count, &self.result_type(instruction)?, false)))
    }

    fn all_equal(&mut self, value: &Value) -> Result<Value> {
        let first = self.exchange("sub_group_broadcast_first", value, &[])?;
        let equal = self.compare(if value.ty.is_real() { "fcmp oeq" } else { "icmp eq" }, value, &first);
        let equal = self.reduce("and", &equal);
        let equal = Argument::signed(&self.as_uint(&equal));
        self.test("sub_group_non_uniform_all", &[equal])
    }

    /// The lane `step` further on (`add`) or back (`sub`), and that lane brought back into its cluster of `size`.
    fn stepped_lane(&mut self, direction: &str, step: &Value, size: &Value) -> Result<(Value, Value)> {
        let (lane, step) = (self.query(BuiltIn::SubgroupLocalInvocationId)?, self.as_uint(step));
        let (target, low_bits) = (self.binary(direction, &lane, &step), self.with_number("sub", size, 1));
        let changed = self.binary("xor", &lane, &target);
        let changed = self.binary("and", &changed, &low_bits);
        Ok((target, self.binary("xor", &lane, &changed)))
    }

    fn rotate(&mut self, instruction: &Instruction) -> Result<Value> {
        let [value, step] = self.operands(instruction, 1)?;
        let size = match instruction.optional(3) {
            Some(cluster) => self.as_uint(&self.value(cluster)?),
            None => self.query(BuiltIn::SubgroupMaxSize)?,
        };
        let (_, lane) = self.stepped_lane("add", &step, &size)?;
        self.exchange("sub_group_shuffle", &value, &[lane])
    }

    /// A shuffle that goes on into a second value where it leaves the sub-group.
    fn shuffle_across_two(&mut self, instruction: &Instruction) -> Result<Value> {
        let [first, second, step] = self.operands(instruction, 0)?;
        let (direction, current, other) = match instruction.op {
            Op::SubgroupShuffleDownINTEL => ("add", first, second),
            _ => ("sub", second, first),
        };
        let size = self.query(BuiltIn::SubgroupMaxSize)?;
        let (target, lane) = self.stepped_lane(direction, &step, &size)?;
        let lane = [lane];
        let inside = self.exchange("sub_group_shuffle", &current, &lane)?;
        if current.text == other.text {
            return Ok(inside);
        }
        let (outside, is_inside) =
            (self.exchange("sub_group_shuffle", &other, &lane)?, self.compare("icmp ult", &target, &size));
        Ok(self.select(&is_inside, &inside, &outside))
    }

    /// The addresses of a lane's components in a block, which lie a sub-group apart.
    fn block_addresses(&mut self, pointer: &Value, ty: &Type) -> Result<Vec<Value>> {
        let (lane, size) = (self.query(BuiltIn::SubgroupLocalInvocationId)?, self.query(BuiltIn::SubgroupMaxSize)?);
        let (mut address, mut step, size) = (pointer.clone(), self.as_size(&lane), self.as_size(&size));
        let addresses = (0..ty.component_count()).map(|_| {
            address = emit!(self, &pointer.ty, "getelementptr {}, {address}, {step}", ty.scalar());
            step = size.clone();
            address.clone()
        });
        Ok(addresses.collect())
    }

    fn block_read(&mut self, instruction: &Instruction) -> Result<Value> {
        let ty = self.result_type(instruction)?;
        let addresses = self.block_addresses(&self.operand(instruction, 0)?, &ty)?;
        let scalar = ty.scalar();
        let components: Vec<Value> =
            addresses.iter().map(|address| emit!(self, scalar, "load {scalar}, {address}")).collect();
        Ok(self.assemble(&ty, &components))
    }

    fn block_write(&mut self, instruction: &Instruction) -> Result<Value> {
        let [pointer, data] = self.operands(instruction, 0)?;
        for (address, component) in self.block_addresses(&pointer, &data.ty)?.iter().zip(self.components(&data)) {
            state!(self, "store {component}, {address}");
        }
        Ok(Value::void())
    }
}
