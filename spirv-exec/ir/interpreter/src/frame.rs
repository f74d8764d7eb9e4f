//! One call of a function by a sub-group: its registers, and where each work-item is.

use crate::program::Tables;
use crate::{Memory, Program, WorkItem};
use smallvec::SmallVec;
use softwarp_ir::*;
use std::collections::BTreeMap;

/// A bit for each lane.
pub type Mask = u64;

pub(crate) fn lanes(mut mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// Work-items that are about to run one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cursor {
    pub block: BlockId,
    /// In the block's body; its length stands for the exit.
    pub index: usize,
    pub mask: Mask,
}

pub struct Frame<'p> {
    pub id: FunctionId,
    pub function: &'p Function,
    tables: &'p Tables,
    width: usize,
    registers: Vec<u64>,
    /// In a caller, it stays at the call.
    pub(crate) cursor: Cursor,
    /// By turn and index.
    waiting: BTreeMap<(usize, usize), Cursor>,
}

impl<'p> Frame<'p> {
    /// `argument` gives a parameter's value in a lane.
    pub(crate) fn new(
        program: &'p Program,
        id: FunctionId,
        (items, mask): (&[WorkItem], Mask),
        memory: &mut dyn Memory,
        argument: impl Fn(usize, usize) -> u64,
    ) -> Self {
        let (function, tables, width) = (&program.kernel.functions[id], &program.tables[id], items.len());
        let (registers, cursor) =
            (vec![0; tables.register_count * width], Cursor { block: Function::START, index: 0, mask });
        let mut frame = Self { id, function, tables, width, registers, cursor, waiting: BTreeMap::new() };
        for &value in &tables.leaves {
            for lane in lanes(mask) {
                let bits = match *function.op(value) {
                    Op::Const(bits) => bits,
                    Op::Parameter(index) => argument(index as usize, lane),
                    Op::Variable(id) => memory.variable(id, &program.kernel.variables[id], items[lane].local_linear_id),
                    Op::Query(query, dimension) => program.launch.query(query, dimension.into(), &items[lane]),
                    _ => 0,
                };
                frame.set(value, 0, lane, function.ty(value).truncate(bits));
            }
        }
        frame
    }

    pub fn cursor(&self) -> Cursor {
        self.cursor
    }

    /// The work-items that took another way, in the order in which they will go on.
    pub fn waiting(&self) -> impl Iterator<Item = Cursor> {
        self.waiting.values().copied()
    }

    /// What runs next, unless that is the block's exit.
    pub fn instruction(&self) -> Option<Value> {
        self.function.blocks[self.cursor.block].body.get(self.cursor.index).copied()
    }

    pub fn location(&self) -> Option<LocationId> {
        let exit = self.function.blocks[self.cursor.block].exit_location;
        self.instruction().map_or(exit, |value| self.function.values[value].location)
    }

    /// The bits that a lane last gave a value, zero-extended.
    pub fn get(&self, value: Value, lane: usize) -> u64 {
        self.part(value, 0, lane)
    }

    /// The address of each source variable, in a lane.
    pub fn declarations(&self, lane: usize) -> impl Iterator<Item = (SourceVariableId, u64)> {
        self.function.placed().filter_map(move |value| match *self.function.op(value) {
            Op::Declare(variable, _) => Some((variable, self.get(value, lane))).filter(|&(_, address)| address != 0),
            _ => None,
        })
    }

    pub(crate) fn part(&self, value: Value, index: usize, lane: usize) -> u64 {
        self.registers[(self.tables.registers[value].start + index) * self.width + lane]
    }

    /// Ignores a part that nothing reads.
    pub(crate) fn set(&mut self, value: Value, index: usize, lane: usize, bits: u64) {
        if let Some(register) = self.tables.registers[value].clone().nth(index) {
            self.registers[register * self.width + lane] = bits;
        }
    }

    /// Sends work-items from the current block along an edge, and gives the phis there their values.
    pub(crate) fn send(&mut self, to: BlockId, mask: Mask) {
        let (function, from) = (self.function, self.cursor.block);
        let copies: SmallVec<[_; 16]> = (function.phis(to))
            .filter_map(|(phi, incoming)| Some((phi, incoming.iter().find(|edge| edge.0 == from)?.1)))
            .collect();
        for lane in lanes(mask) {
            let values: SmallVec<[_; 16]> = copies.iter().map(|&(_, source)| self.get(source, lane)).collect();
            copies.iter().zip(values).for_each(|(&(phi, _), bits)| self.set(phi, 0, lane, bits));
        }
        self.enqueue(self.tables.turn_after(from, to), Cursor { block: to, index: copies.len(), mask });
    }

    /// Lets work-items go on in the middle of a block.
    pub(crate) fn resume(&mut self, cursor: Cursor) {
        self.enqueue(self.tables.turn_at(cursor.block), cursor);
    }

    fn enqueue(&mut self, turn: usize, cursor: Cursor) {
        if cursor.mask != 0 {
            self.waiting.entry((turn, cursor.index)).or_insert(cursor).mask |= cursor.mask;
        }
    }

    /// Whether the next turn starts another round of a loop.
    pub(crate) fn repeats_next(&self) -> bool {
        self.waiting.first_key_value().is_some_and(|(&(turn, _), cursor)| turn != self.tables.turn_at(cursor.block))
    }

    /// All that the active work-items carry into their block in registers.
    pub(crate) fn phi_values(&self) -> Vec<u64> {
        let phis = self.function.phis(self.cursor.block);
        phis.flat_map(|(phi, _)| lanes(self.cursor.mask).map(move |lane| self.get(phi, lane))).collect()
    }

    /// Moves the cursor to the work-items whose turn it is. Without any, its mask is empty.
    pub(crate) fn advance(&mut self) {
        self.cursor = self.waiting.pop_first().map_or(Cursor { mask: 0, ..self.cursor }, |(_, cursor)| cursor);
    }
}
