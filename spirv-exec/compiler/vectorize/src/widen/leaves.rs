//! Constants, parameters, variables and work-item queries.

use crate::asm::{Ty, Val, ins};
use crate::widener::Widener;
use softwarp_abi::launch::Launch;
use softwarp_ir::{Op, Query, Storage, Type, Value, VariableId};
use std::mem::offset_of;

impl Widener<'_> {
    /// A leaf's scalar if it is uniform, its base if it is certainly linear, and otherwise its vector.
    pub fn leaf(&mut self, value: Value, row: u32) -> Val {
        match *self.facts.function.op(value) {
            Op::Const(bits) => self.scalar_ty(value).constant(bits as i64),
            Op::Parameter(index) => self.parameters[index as usize],
            Op::Variable(id) => self.variable(id, row),
            Op::Query(query, dimension) => self.query(query, dimension.into(), row),
            _ => self.scalar_ty(value).constant(0),
        }
    }

    pub fn row_private(&mut self, row: u32) -> Val {
        self.asm.add_constant(self.frame.private, (self.unit.placement.row_bytes * u64::from(row)) as i64)
    }

    fn variable(&mut self, id: VariableId, row: u32) -> Val {
        let start = match self.unit.kernel.variables[id].storage {
            Storage::Private => self.row_private(row),
            Storage::Local => self.frame.local,
            Storage::Program { .. } => self.frame.program_data,
            Storage::Constant { .. } => ins!(self.asm, Ty::I64, "ptrtoint ptr @{id} to i64"),
        };
        self.asm.add_constant(start, self.unit.placement.offsets[id] as i64)
    }

    pub fn launch_field(&mut self, offset: usize, dimension: usize) -> Val {
        let pointer = self.asm.pointer_plus(self.frame.launch, (offset + 8 * dimension) as u64);
        ins!(self.asm, Ty::I64, "load i64, {pointer}, !invariant.load !{{}}")
    }

    fn query(&mut self, query: Query, dimension: usize, row: u32) -> Val {
        match query {
            Query::LocalId => self.local_id(dimension, row),
            Query::GlobalId => {
                let local = self.local_id(dimension, row);
                let origin = self.place.origin[dimension];
                let origin = if local.ty.lanes == 0 { origin } else { self.broadcast(origin) };
                self.asm.add(origin, local)
            }
            Query::GroupId => self.place.group[dimension],
            Query::LocalSize => self.place.size[dimension],
            Query::GlobalSize => self.launch_field(offset_of!(Launch, global_size), dimension),
            Query::EnqueuedLocalSize => self.launch_field(offset_of!(Launch, local_size), dimension),
            Query::NumGroups => self.launch_field(offset_of!(Launch, num_groups), dimension),
            Query::GlobalOffset => self.launch_field(offset_of!(Launch, global_offset), dimension),
            Query::WorkDim => self.launch_field(offset_of!(Launch, work_dim), 0),
            Query::LocalLinearId => self.linear_id(row),
            Query::SubGroupId => {
                let first = self.linear_id(0);
                self.asm.binary("udiv", first, Ty::I64.constant(self.layout.width().into()))
            }
            Query::SubGroupLocalId => Ty::I64.constant((row * self.layout.lanes).into()),
        }
    }

    fn linear_id(&mut self, row: u32) -> Val {
        if self.layout.linear {
            return self.place.local[0];
        }
        (0..3).rev().fold(Ty::I64.constant(0), |outer, dimension| {
            let id = self.local_id(dimension, row);
            self.asm.multiply_add(outer, self.place.size[dimension], id)
        })
    }

    fn local_id(&mut self, dimension: usize, row: u32) -> Val {
        if !self.layout.linear {
            let step = if dimension == self.layout.row_dimension { row } else { 0 };
            return self.asm.add_constant(self.place.local[dimension], step.into());
        }
        let mut id = self.linear_vector(self.place.local[0], 1, Type::I32);
        for inner in 0..=dimension.min(1) {
            let size = self.asm.resize(self.place.size[inner], Type::I32, false);
            let size = self.broadcast(size);
            id = self.divide(id, size, false, inner == dimension);
        }
        self.asm.resize(id, Type::I64, false)
    }
}
