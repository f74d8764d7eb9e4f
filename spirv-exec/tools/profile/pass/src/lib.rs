//! Instruments a kernel for the profiler.
//!
//! It takes optimised IR, before any rewrite of the vectorizer. The result must run in tiles that are one warp, so
//! that its ballots see a warp's active lanes. Each thread counts in an array of words of its own, laid out as the
//! [`Table`] says.
#![forbid(unsafe_code)]

mod counts;
mod lines;
mod memory;
mod probes;
mod survey;
mod table;

pub use counts::{Counter, Counts};
pub use table::*;

use softwarp_abi::variant::Variant;
use softwarp_ir::analysis::has_spin_lock;
use softwarp_ir::{Function, Kernel, Op, Query, Storage};

pub fn instrument(kernel: &mut Kernel, variant: &Variant, warp: u32) -> Table {
    // The lanes of a warp cannot wait for each other, so such a kernel would never end.
    let runs_alone = kernel.functions.values().any(has_spin_lock) && !uses_sub_groups(kernel.entry());
    for variable in kernel.variables.values_mut().filter(|variable| variable.storage == Storage::Local) {
        variable.align = variable.align.max(BANK_ROW_BYTES as u32);
    }
    let (table, marks) = survey::survey(kernel, variant, if runs_alone { 1 } else { warp });
    for id in kernel.functions.ids() {
        probes::insert(&mut kernel.functions[id], id == Kernel::ENTRY, &marks[id], &table);
    }
    table
}

fn uses_sub_groups(entry: &Function) -> bool {
    let mut values: Vec<_> = entry.placed().collect();
    entry.for_each_use(|value, _| values.push(value));
    values.into_iter().any(|value| {
        matches!(
            entry.op(value),
            Op::Query(Query::SubGroupId | Query::SubGroupLocalId, _)
                | Op::SubGroupBarrier(_)
                | Op::Ballot(_)
                | Op::Shuffle { .. }
                | Op::Combine(..)
        )
    })
}
