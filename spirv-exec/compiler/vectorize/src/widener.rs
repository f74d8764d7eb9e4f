//! The state of widening one function. Its methods are spread over the files of `widen/`, by job.

use crate::asm::{Asm, Cell, Label, Ty, Val};
use crate::facts::Facts;
use crate::layout::Layout;
use crate::storage::Placement;
use crate::target::Target;
use crate::widen::Tally;
use rustc_hash::FxHashMap;
use softwarp_abi::launch::{Launch, Worker};
use softwarp_abi::variant::{CodeOptions, Remark, RemarkKind};
use softwarp_ir::analysis::{Position, Shape};
use softwarp_ir::{Arena, FunctionId, Kernel, LocationId, Value};
use std::collections::BTreeSet;
use std::mem::offset_of;

/// What all functions of a kernel share.
pub struct Unit<'a> {
    pub kernel: &'a Kernel,
    pub target: &'a Target,
    pub placement: &'a Placement,
    pub options: &'a CodeOptions,
    pub small_ids: bool,
    /// The functions that are called for one lane at a time.
    pub by_lane: &'a [FunctionId],
}

/// The forms in which a value is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// Of a uniform value.
    Scalar,
    /// Of a linear value, as an `I64`.
    Base,
    /// Whether an uncertain linear value is linear in this row.
    Check,
    Vector,
    /// Of the leader of a pack, for all its members.
    Packed,
}

/// One form of one row of a value.
pub type Piece = (Value, u32, Form);

/// What is carried from block to block.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Carried {
    Value(Piece),
    /// A phi's value, on its way from the predecessors.
    Incoming(Piece),
    /// The lanes of a row that wait at a node.
    Waiting(Position, u32),
    /// One of the function's results.
    Result(usize),
}

/// Addresses that every function has. Those of the arenas are integers.
#[derive(Clone, Copy)]
pub struct Frame {
    pub launch: Val,
    pub worker: Val,
    pub local: Val,
    pub program_data: Val,
    /// The private variables of the tile's first row.
    pub private: Val,
    /// Memory that may be read and rewritten in place of what inactive lanes point at.
    pub harmless: Val,
    /// Stack space for the current instruction.
    pub scratch: Val,
}

/// Where the current tile is. All are `I64`.
#[derive(Clone, Copy)]
pub struct Place {
    pub group: [Val; 3],
    /// The global id of the group's first work-item.
    pub origin: [Val; 3],
    pub size: [Val; 3],
    /// The local id of the tile's first work-item; in a linear layout, its linear id and zeros.
    pub local: [Val; 3],
}

pub struct Widener<'a> {
    pub asm: Asm,
    pub unit: &'a Unit<'a>,
    pub facts: &'a Facts<'a>,
    pub layout: Layout,
    /// The addresses whose adjacent elements are a vector apart.
    pub spread: &'a Arena<Value, bool>,
    pub frame: Frame,
    pub place: Place,
    pub parameters: Vec<Val>,
    /// The active lanes of each row. At least one lane of the tile is active.
    pub masks: Vec<Val>,
    /// What the current block has computed, and in which order.
    pub known: FxHashMap<Piece, Val>,
    pub learned: Vec<Piece>,
    /// The elements of the current block's loads and calls, by row.
    pub parts: FxHashMap<(Value, u32), Vec<Val>>,
    pub cells: FxHashMap<Carried, Cell>,
    pub scratch_used: u64,
    pub scratch_bytes: u64,
    /// Where to go when the launch is cancelled, with the line that noticed.
    pub cancelled: (Label, Cell),
    pub location: Option<LocationId>,
    /// Whether the current block is in a loop that the whole tile leaves together.
    pub in_uniform_loop: bool,
    /// Whether the code being written rarely runs, so that it should be small.
    pub cold: bool,
    /// The accesses to single lanes that have been written out without a loop.
    pub unrolled_lanes: u32,
    /// Where atomic additions are collected, if they are.
    pub tally: Option<Tally>,
    /// Whether some store may bypass the caches.
    pub streams: bool,
    pub remarks: BTreeSet<Remark>,
}

impl<'a> Widener<'a> {
    pub fn new(unit: &'a Unit<'a>, facts: &'a Facts<'a>, layout: Layout, spread: &'a Arena<Value, bool>) -> Self {
        let mut asm = Asm::default();
        let [launch, worker, scratch] = [(); 3].map(|()| asm.register(Ty::PTR));
        let local = asm.field(Ty::I64, worker, offset_of!(Worker, local));
        let private = asm.field(Ty::I64, worker, offset_of!(Worker, private));
        let program_data = asm.field(Ty::I64, launch, offset_of!(Launch, program_data));
        let zeros = [Ty::I64.constant(0); 3];
        Self {
            cancelled: (asm.label(), asm.cell(Ty::I32)),
            asm,
            unit,
            facts,
            layout,
            spread,
            frame: Frame { launch, worker, local, program_data, private, harmless: private, scratch },
            place: Place { group: zeros, origin: zeros, size: zeros, local: zeros },
            parameters: Vec::new(),
            masks: Vec::new(),
            known: FxHashMap::default(),
            learned: Vec::new(),
            parts: FxHashMap::default(),
            cells: FxHashMap::default(),
            scratch_used: 0,
            scratch_bytes: 0,
            location: None,
            in_uniform_loop: false,
            cold: false,
            unrolled_lanes: 0,
            tally: None,
            streams: false,
            remarks: BTreeSet::new(),
        }
    }

    pub fn finish(mut self, header: std::fmt::Arguments) -> (String, BTreeSet<Remark>) {
        self.asm.reserve(self.frame.scratch, self.scratch_bytes);
        (self.asm.finish(header), self.remarks)
    }

    pub fn shape(&self, value: Value) -> Shape {
        self.facts.shapes.values[value]
    }

    /// The rows for which a value is computed.
    pub fn rows_of(&self, value: Value) -> std::ops::Range<u32> {
        0..if self.shape(value).rows { self.layout.rows } else { 1 }
    }

    pub fn line(&self, location: Option<LocationId>) -> u32 {
        location.map_or(0, |id| self.unit.kernel.source.locations[id].line)
    }

    pub fn remark(&mut self, kind: RemarkKind) {
        if !self.cold {
            let file = self.location.map(|id| self.unit.kernel.source.locations[id].file.to_string());
            self.remarks.insert(Remark { file: file.unwrap_or_default(), line: self.line(self.location), kind });
        }
    }
}
