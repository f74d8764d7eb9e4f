//! Writes the instructions of one block.

use super::arithmetic::Arithmetic;
use super::pack::packed;
use super::sub_group::SubGroup;
use super::values::{Carried, Values};
use super::{atomic, call, condition, memory, scheduler};
use crate::analysis::operand_tuples;
use crate::plan::{Form, Piece};
use crate::technique::Technique;
use crate::vector::{Builder, Instruction, Operand};
use rustc_hash::FxHashMap;
use softwarp_abi::launch::Service;
use softwarp_ir::{BlockId, Op, Order, Value};
use std::fmt::Display;

/// A place in the code, with the lanes that are active there. At least one lane of the tile is.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub b: &'a Builder<'a>,
    pub values: &'a Values<'a>,
    /// By row.
    pub masks: &'a [Operand],
}

/// The lanes for which one row of an instruction runs.
#[derive(Clone, Copy)]
pub struct Active {
    pub mask: Operand,
    /// Whether there is any.
    pub any: Operand,
}

impl Site<'_> {
    /// An instruction that is the same in all rows runs once, for the lanes that are active in any.
    pub fn active(&self, differs_by_row: bool, row: u32) -> Active {
        if differs_by_row && self.masks.len() > 1 {
            let mask = self.masks[row as usize];
            Active { mask, any: self.b.any(mask) }
        } else {
            Active { mask: self.b.union(self.masks), any: Operand::TRUE }
        }
    }

    /// All rows as one vector.
    pub fn whole_mask(&self) -> Operand {
        self.b.concatenate(self.masks)
    }

    /// Says in a listing what the following code is for.
    pub fn comment(&self, text: impl Display) {
        if self.values.facts.program.options.keep_listings {
            self.b.effect(Instruction::Comment(text.to_string()));
        }
    }
}

pub fn lower_body(site: Site, block: BlockId) {
    let facts = site.values.facts;
    let mut body = Body { site, is_rare: facts.general().rare[block], parts: FxHashMap::default() };
    for &value in facts.function.blocks[block].body.iter().filter(|&&value| !facts.rematerialized[value]) {
        site.comment(facts.function.show(value));
        site.b.release_scratch();
        match facts.packs.leader(value) {
            None => body.instruction(value),
            Some(leader) if leader == value => body.pack(leader),
            Some(_) => {}
        }
    }
}

struct Body<'a> {
    site: Site<'a>,
    is_rare: bool,
    /// The elements of the block's loads and the results of its calls, by row.
    parts: FxHashMap<Value, Vec<Vec<Operand>>>,
}

impl Body<'_> {
    fn instruction(&mut self, value: Value) {
        let (site, values, plan) = (self.site, self.site.values, self.site.values.plan);
        let define_pieces = |compute: &dyn Fn(Piece) -> Operand| {
            plan.pieces(value).into_iter().for_each(|piece| values.define(piece, compute(piece)));
        };
        let define_rows = |rows: &[Vec<Operand>], index: u32| {
            plan.rows_of(value).for_each(|row| values.define_row(value, row, rows[row as usize][index as usize]));
        };
        match *plan.facts.function.op(value) {
            Op::Phi(_) => define_pieces(&|piece| values.take_incoming(piece)),
            Op::Keep(kept) => define_pieces(&|piece| self.keep(piece, values.piece(Piece { value: kept, ..piece }))),
            Op::Vary(input) => {
                values.define_row(value, 0, values.vector(input, 0));
                let scalars = plan.pieces(value).into_iter().filter(|piece| piece.form != Form::Vector);
                scalars.for_each(|piece| values.define(piece, values.compute(piece)));
            }
            Op::IsParted => values.define_whole(value, scheduler::is_parted(values)),
            Op::Part(whole, index) => define_rows(&self.parts[&whole], index),
            Op::Load { count, .. } => {
                let rows = memory::load(site, value);
                if count == 1 {
                    define_rows(&rows, 0);
                }
                self.parts.insert(value, rows);
            }
            Op::Store { values: ref stored, .. } => memory::store(site, value, stored),
            Op::Atomic { .. } | Op::CompareExchange { .. } => atomic::lower(site, value),
            Op::Call(callee, ref arguments) => {
                self.parts.insert(value, call::call(site, callee, arguments));
                values.frame.poll(plan.facts.function.values[value].location);
            }
            Op::Host(service, ref operands) => {
                let answers = call::call_host(site, service, operands, self.is_rare);
                if service == Service::GridBarrier {
                    call::stop_if_told(site, answers, plan.facts.function.values[value].location);
                }
                values.define_whole(value, answers);
            }
            Op::Fence(Order::Relaxed) | Op::Barrier(_) | Op::Suspend(..) | Op::SubGroupBarrier(_) | Op::Declare(..) => {
            }
            Op::Fence(order) => site.b.effect(Instruction::Fence(order)),
            Op::Rarely(condition) => values.define_whole(value, condition::rarely(site, condition)),
            Op::Ballot(condition) => values.define_whole(value, SubGroup(site).ballot(condition)),
            Op::Shuffle { value: source, lane } => values.define_whole(value, SubGroup(site).shuffle(source, lane)),
            Op::Combine(kind, op, operand) => values.define_whole(value, SubGroup(site).combine(kind, op, operand)),
            _ => define_pieces(&|piece| values.compute(piece)),
        }
    }

    /// Writes the instruction that a pack's members share.
    fn pack(&self, leader: Value) {
        let (values, facts) = (self.site.values, self.site.values.facts);
        values.frame.count(Technique::Packs);
        for piece in values.plan.pieces(leader) {
            let operands = || -> Vec<Operand> {
                let tuples = operand_tuples(facts.function, facts.packs.members(leader));
                tuples.iter().map(|tuple| packed(values, tuple, piece.row)).collect()
            };
            let result = match *facts.function.op(leader) {
                Op::Phi(_) => values.take_incoming(piece),
                Op::Part(load, _) => self.parts[&load][piece.row as usize][0],
                Op::Keep(_) => self.keep(piece, operands()[0]),
                _ => Arithmetic(values.frame).apply(leader, &operands()),
            };
            values.define(piece, result);
        }
    }

    /// Lanes that have left the loop keep the value that they had then.
    fn keep(&self, piece: Piece, current: Operand) -> Operand {
        let values = self.site.values;
        let mask = values.facts.shapes.keeps_departed(piece.value).then(|| self.site.masks[piece.row as usize]);
        values.merge_into(Carried::Value(piece), current, mask)
    }
}
