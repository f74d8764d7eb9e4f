//! Rewrites that depend on how values vary between lanes but not on the size of the tile, and so precede its choice.

use crate::facts::Analyzer;
use crate::layout::Layout;
use crate::storage::Placement;
use softwarp_ir::analysis::{BlockOrder, Packs, Shapes};
use softwarp_ir::{FunctionId, Kernel, Op, passes};

/// Each outlined loop costs another analysis of the kernel.
const MAX_OUTLINED: usize = 16;

/// Turns gathers into wider loads or scalar loops, as seen from `probe`. Gives the functions that run lane by lane.
pub fn reduce_gathers(kernel: &mut Kernel, probe: &Layout, small_ids: bool) -> Vec<FunctionId> {
    let analyze = |kernel: &Kernel| -> (BlockOrder, Shapes) {
        let order = BlockOrder::new(kernel.entry());
        let analyzer = Analyzer { kernel, orders: &Default::default(), group: None, by_lane: &[], small_ids };
        let shapes = analyzer.shapes(Kernel::ENTRY, &order, probe, &Placement::new(kernel, probe.lanes));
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
    passes::remove_dead_code(&mut kernel.functions[Kernel::ENTRY]);
    let entry = kernel.entry();
    let is_narrow = |value| matches!(entry.op(value), Op::Part(..)) && entry.ty(value).bytes() < 4;
    let stores_narrow = |value| matches!(entry.op(value), Op::Store { values, .. } if values.len() > 1 && entry.ty(values[0]).bytes() < 4);
    if entry.placed().any(|value| is_narrow(value) || stores_narrow(value)) {
        let (order, shapes) = analyze(kernel);
        let packs = Packs::new(entry, &order, &shapes, &|_| false);
        passes::pack_words(&mut kernel.functions[Kernel::ENTRY], &packs);
    }
    by_lane
}
