//! What every function has at hand from its start.

use super::tally::Tally;
use crate::plan::{FunctionPlan, KernelPlan};
use crate::technique::Technique;
use crate::vector::{Builder, Label, Manner, Operand, Slot, Ty};
use softwarp_abi::launch::{Launch, Worker};
use softwarp_ir::{LocationId, Predicate};
use std::mem::offset_of;

/// The arenas' addresses are integers.
pub struct Frame<'a> {
    pub b: &'a Builder<'a>,
    pub kernel: &'a KernelPlan<'a>,
    pub plan: &'a FunctionPlan<'a>,
    pub launch: Operand,
    pub worker: Operand,
    pub local_arena: Operand,
    /// Its start may also be read and rewritten in place of what an idle row points at.
    pub private_arena: Operand,
    pub program_data: Operand,
    /// The values of the kernel IR's parameters.
    pub parameters: Vec<Operand>,
    pub tally: Option<Tally>,
    /// Where to go when the launch is cancelled.
    pub cancelled: Label,
    /// 1 plus the line that noticed.
    pub cancelled_at: Slot,
}

impl<'a> Frame<'a> {
    /// Adds the function's first two parameters.
    pub fn new(b: &'a Builder<'a>, kernel: &'a KernelPlan<'a>, plan: &'a FunctionPlan<'a>) -> Self {
        let (launch, worker) = (b.parameter(Ty::POINTER), b.parameter(Ty::POINTER));
        Self {
            b,
            kernel,
            plan,
            launch,
            worker,
            local_arena: b.field(Ty::I64, worker, offset_of!(Worker, local)),
            private_arena: b.field(Ty::I64, worker, offset_of!(Worker, private)),
            program_data: b.field(Ty::I64, launch, offset_of!(Launch, program_data)),
            parameters: Vec::new(),
            tally: None,
            cancelled: b.label(),
            cancelled_at: b.slot(Ty::I32),
        }
    }

    pub fn count(&self, technique: Technique) {
        self.kernel.program.techniques.count(technique);
    }

    /// Whether an optimisation is allowed. If so, it is counted.
    pub fn uses(&self, technique: Technique) -> bool {
        let is_allowed = self.kernel.program.techniques.allows(technique);
        if is_allowed {
            self.count(technique);
        }
        is_allowed
    }

    /// One word of an array of the [`Launch`].
    pub fn launch_field(&self, offset: usize, dimension: usize) -> Operand {
        let pointer = self.b.pointer_plus(self.launch, (offset + 8 * dimension) as u64);
        self.b.load_as(Manner::Invariant, Ty::I64, pointer, 8)
    }

    pub fn line(&self, location: Option<LocationId>) -> u32 {
        location.map_or(0, |id| self.kernel.program.kernel.source.locations[id].line)
    }

    /// Leaves if the launch was cancelled.
    pub fn poll(&self, location: Option<LocationId>) {
        if !self.kernel.program.options.interruptible {
            return;
        }
        let flag = self.b.field(Ty::POINTER, self.launch, offset_of!(Launch, cancel));
        let cancel = self.b.load_as(Manner::Volatile, Ty::I32, flag, 4);
        self.leave_unless(self.b.compare_constant(Predicate::Eq, cancel, 0), location);
    }

    pub fn leave_unless(&self, goes_on: Operand, location: Option<LocationId>) {
        let (b, label) = (self.b, self.b.label());
        b.set(self.cancelled_at, Ty::I32.constant(i64::from(self.line(location)) + 1));
        b.branch_likely(goes_on, label, self.cancelled);
        b.start(label);
    }
}
