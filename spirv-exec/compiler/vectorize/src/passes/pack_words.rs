//! Turns accesses of several narrow integers, such as a `uchar4`, into accesses of 32-bit words and shifts. Words can
//! be masked and gathered on every instruction set, and need no shuffles to be taken apart.
//!
//! Legal because the same bytes are moved, at the same alignment, and every target is little-endian.

use crate::analysis::Packs;
use rustc_hash::FxHashMap;
use softwarp_ir::{BinaryOp, CastOp, Function, Instruction, Op, Space, Type, Value};

/// How many of `count` elements go into each word, if they fill whole words.
fn per_word(ty: Type, count: usize, space: Space) -> Option<u32> {
    let fills_words = (ty.bytes() as usize * count).is_multiple_of(4);
    // Private variables are laid out by lane, for which all accesses must have one size.
    (matches!(ty, Type::I8 | Type::I16) && fills_words && space != Space::Private).then(|| 4 / ty.bytes())
}

pub fn has_narrow_vectors(function: &Function) -> bool {
    function.placed().map(|value| function.accessed(value)).any(|(ty, count)| count > 1 && ty.bytes() < 4)
}

/// The accesses of `packs` stay as they are.
pub fn pack_words(function: &mut Function, packs: &Packs) -> bool {
    let before = function.values.len();
    for block in function.blocks.ids() {
        let (mut body, mut packed_loads) = (Vec::new(), FxHashMap::default());
        for value in std::mem::take(&mut function.blocks[block].body) {
            let mut packer = Packer { function, at: value, body: &mut body };
            let ty = packer.function.ty(value);
            match packer.function.op(value).clone() {
                _ if packs.is_packed_access(value) => {}
                Op::Load { address, count, access } if !access.is_shared() => {
                    if let Some(per_word) = per_word(ty, count as usize, access.space) {
                        packed_loads.insert(value, (per_word, count / per_word));
                        function.values[value].op = Op::Load { address, count: count / per_word, access };
                        function.values[value].ty = Type::I32;
                    }
                }
                Op::Part(load, index) if let Some(&(per_word, words)) = packed_loads.get(&load) => {
                    let word = if words == 1 { load } else { packer.add(Op::Part(load, index / per_word)) };
                    let shifted = packer.shift(BinaryOp::LShr, word, index % per_word * ty.bits());
                    function.values[value].op = Op::Cast(CastOp::Truncate, shifted);
                }
                Op::Store { address, values, access } if !access.is_shared() => {
                    if let Some(per_word) = per_word(packer.function.ty(values[0]), values.len(), access.space) {
                        let values = values.chunks(per_word as usize).map(|elements| packer.join(elements)).collect();
                        function.values[value].op = Op::Store { address, values, access };
                    }
                }
                _ => {}
            }
            body.push(value);
        }
        function.blocks[block].body = body;
    }
    function.values.len() > before
}

/// Adds operations on words before the instruction `at`.
struct Packer<'a> {
    function: &'a mut Function,
    at: Value,
    body: &'a mut Vec<Value>,
}

impl Packer<'_> {
    fn add(&mut self, op: Op) -> Value {
        let value = self.function.values.push(Instruction { op, ty: Type::I32, ..self.function.values[self.at] });
        self.body.push(value);
        value
    }

    fn shift(&mut self, op: BinaryOp, word: Value, bits: u32) -> Value {
        let count = self.function.constant(Type::I32, bits.into());
        if bits == 0 { word } else { self.add(Op::Binary(op, word, count)) }
    }

    fn join(&mut self, elements: &[Value]) -> Value {
        let mut word = self.add(Op::Cast(CastOp::ZeroExtend, elements[0]));
        for (index, &element) in (1..).zip(&elements[1..]) {
            let wide = self.add(Op::Cast(CastOp::ZeroExtend, element));
            let placed = self.shift(BinaryOp::Shl, wide, index * self.function.ty(element).bits());
            word = self.add(Op::Binary(BinaryOp::Or, word, placed));
        }
        word
    }
}
