//! Runs one instruction in the active lanes, from the lowest up.

use crate::frame::lanes;
use crate::{Fault, Host, Mask, Memory, SubGroup, Touch, TouchKind, arithmetic};
use softwarp_ir::*;

impl SubGroup<'_> {
    pub(crate) fn ballot(&self, condition: Value) -> Mask {
        lanes(self.active()).fold(0, |mask, lane| mask | self.frame.get(condition, lane) << lane)
    }

    pub(crate) fn execute(&mut self, value: Value, memory: &mut dyn Memory, host: &mut dyn Host) -> Result<(), Fault> {
        let function = self.frame.function;
        let Instruction { op, ty, location, .. } = &function.values[value];
        if let Op::Combine(kind, op, operand) = *op {
            self.combine(value, kind, op, operand);
            return Ok(());
        }
        self.spinning.note(op);
        for lane in lanes(self.active()) {
            let result = match op {
                Op::Host(service, operands) => {
                    let words: Vec<_> = operands.iter().map(|&operand| self.frame.get(operand, lane)).collect();
                    host.serve(memory, *service, &words)
                }
                _ => match op.access() {
                    Some(place) => self.access(value, place, lane, memory, host),
                    None => Ok(self.compute(op, *ty, lane, memory)),
                },
            };
            let bits = result.map_err(|message| Fault {
                message,
                item: Box::new(self.items[lane]),
                instruction: function.show(value).to_string(),
                location: *location,
            })?;
            self.frame.set(value, 0, lane, bits);
        }
        Ok(())
    }

    fn compute(&self, op: &Op, ty: Type, lane: usize, memory: &dyn Memory) -> u64 {
        let (get, type_of) = (|value| self.frame.get(value, lane), |value| self.frame.function.ty(value));
        match *op {
            Op::Unary(op, a) => arithmetic::unary(op, ty, get(a)),
            Op::Binary(op, a, b) => arithmetic::binary(op, ty, get(a), get(b)),
            Op::Ternary(op, a, b, c) => arithmetic::ternary(op, ty, [a, b, c].map(get), self.program.launch.fused),
            Op::Compare(predicate, a, b) => arithmetic::compare(predicate, type_of(a), get(a), get(b)).into(),
            Op::Select(condition, yes, no) => get(if get(condition) != 0 { yes } else { no }),
            Op::Cast(op, a) => arithmetic::cast(op, type_of(a), ty, get(a)),
            Op::Offset { base, index, scale } => {
                get(base).wrapping_add_signed(type_of(index).sign_extend(get(index)).wrapping_mul(scale))
            }
            Op::SpaceOf(pointer) => match memory.space_of(get(pointer)) {
                Space::Private => 0,
                Space::Local => 3,
                _ => 1,
            },
            Op::Part(whole, index) => self.frame.part(whole, index as usize, lane),
            Op::Ballot(condition) => self.ballot(condition),
            Op::Shuffle { value, lane: source } => {
                let source = (get(source) % u64::from(self.program.launch.sub_group_size)) as usize;
                if self.active() >> source & 1 == 1 { self.frame.get(value, source) } else { 0 }
            }
            Op::Declare(_, a) | Op::Keep(a) | Op::Rarely(a) | Op::Vary(a) => get(a),
            // Lanes that run in step need no fence, and the rest is control flow.
            _ => 0,
        }
    }

    fn combine(&mut self, value: Value, kind: Combine, op: BinaryOp, operand: Value) {
        let (ty, mut total) = (self.frame.function.ty(value), None);
        for lane in lanes(self.active()) {
            let own = self.frame.get(operand, lane);
            let so_far = total.map_or(own, |total| arithmetic::binary(op, ty, total, own));
            self.frame.set(value, 0, lane, *total.insert(so_far));
        }
        if let (Combine::Reduce, Some(total)) = (kind, total) {
            lanes(self.active()).for_each(|lane| self.frame.set(value, 0, lane, total));
        }
    }

    fn access(
        &mut self,
        instruction: Value,
        (address, access): (Value, Access),
        lane: usize,
        memory: &mut dyn Memory,
        host: &mut dyn Host,
    ) -> Result<u64, String> {
        let Instruction { op, ty, location, .. } = &self.frame.function.values[instruction];
        let (kind, ty, count) = match op {
            Op::Load { count, .. } => (TouchKind::Read, *ty, *count),
            Op::Store { values, .. } => (TouchKind::Write, self.frame.function.ty(values[0]), values.len() as u32),
            _ => (TouchKind::Update, *ty, 1),
        };
        let (address, size) = (self.frame.get(address, lane), ty.bytes());
        host.observe(&Touch {
            kind,
            address,
            size: size * count,
            access,
            item: &self.items[lane],
            location: *location,
        });
        let elements = (0..count as usize).map(|index| (index, address.wrapping_add(index as u64 * u64::from(size))));
        match *op {
            Op::Store { ref values, .. } => {
                for (index, address) in elements {
                    let value = self.frame.get(values[index], lane);
                    if self.spinning.is_watching() && memory.load(address, size, access) != Ok(value) {
                        self.spinning.note_change(memory.space_of(address));
                    }
                    memory.store(address, size, value, access)?;
                }
            }
            Op::Atomic { op, value, .. } => loop {
                let (old, value) = (memory.load(address, size, access)?, self.frame.get(value, lane));
                let new = op.map_or(value, |op| arithmetic::binary(op, ty, old, value));
                if memory.compare_exchange(address, size, old, new, access)? == old {
                    if new != old {
                        self.spinning.note_change(memory.space_of(address));
                    }
                    return Ok(old);
                }
            },
            Op::CompareExchange { expected, value, .. } => {
                let [expected, value] = [expected, value].map(|operand| self.frame.get(operand, lane));
                let old = memory.compare_exchange(address, size, expected, value, access)?;
                if old == expected && value != old {
                    self.spinning.note_change(memory.space_of(address));
                }
                return Ok(old);
            }
            _ => {
                for (index, address) in elements {
                    self.frame.set(instruction, index, lane, memory.load(address, size, access)?);
                }
            }
        }
        Ok(self.frame.get(instruction, lane))
    }
}
