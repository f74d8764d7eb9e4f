//! Rewrites that depend on how values vary between lanes but not on the size of the tile, and so precede its choice.

use crate::facts::Subject;
use crate::layout::Layout;
use crate::storage::Placement;
use softwarp_ir::analysis::{BlockOrder, Shapes};
use softwarp_ir::{FunctionId, Kernel, passes};

/// Each outlined loop costs another analysis of the kernel.
const MAX_OUTLINED: usize = 16;

/// Turns gathers into wider loads or scalar loops, as seen from `probe`. Gives the functions that run lane by lane.
pub fn reduce_gathers(kernel: &mut Kernel, probe: &Layout, small_ids: bool) -> Vec<FunctionId> {
    let analyze = |kernel: &Kernel| -> (BlockOrder, Shapes) {
        let order = BlockOrder::new(kernel.entry());
        let subject = Subject { kernel, orders: &Default::default(), group: None, by_lane: &[], small_ids };
        let shapes = subject.shapes(Kernel::ENTRY, &order, probe, &Placement::new(kernel, probe.lanes));
        (order, shapes)
    };
    let (mut order, mut shapes) = analyze(kernel);
    let mut by_lane = Vec::new();
    while by_lane.len() < MAX_OUTLINED
        && let Some(outlined) = passes::outline_a_walk(kernel, &order, &shapes)
    {
        by_lane.push(outlined);
        (order, shapes) = analyze(kernel);
    }
    if passes::unroll_walks(&mut kernel.functions[Kernel::ENTRY], &order, &shapes) {
        (_, shapes) = analyze(kernel);
    }
    passes::merge_accesses(&mut kernel.functions[Kernel::ENTRY], &shapes);
    passes::pack_words(&mut kernel.functions[Kernel::ENTRY]);
    by_lane
}
