//! Chooses the layout of a kernel: of those that its meaning allows, the one that is estimated to be fastest.

use crate::cost::Estimator;
use crate::facts::Analyzer;
use crate::freedom::Freedom;
use crate::layout::Layout;
use crate::storage::Placement;
use crate::target::Target;
use softwarp_abi::variant::{Groups, MAX_SUB_GROUP_SIZE, MAX_WIDTH, Variant};
use softwarp_ir::analysis::{Lanes, Packs, Shape};
use softwarp_ir::{Function, Kernel, Op};

/// Larger kernels get one register of lanes, since both the choice and wider code cost build time.
const SEARCH_LIMIT: usize = 3000;

pub fn choose(analyzer: &Analyzer, target: &Target, variant: &Variant, freedom: &Freedom) -> Layout {
    let (options, range, extents) = (&variant.options, &variant.range, freedom.extents(variant));
    let groups = |layout: &Layout| match *freedom {
        Freedom::WithinGroups(given) => given,
        _ => Groups::Unobserved {
            whole_tiles: layout.tile().iter().zip(range.divisor).all(|(&step, most)| step <= most),
        },
    };
    if let Freedom::None(layout) = *freedom {
        return layout;
    }
    let is_large = analyzer.kernel.functions.values().map(|f| f.placed().count()).sum::<usize>() > SEARCH_LIMIT;
    // A pack fills a register with fewer lanes.
    let has_packs = || {
        let probe = freedom.probe(target, variant);
        let (entry, order) = (analyzer.kernel.entry(), &analyzer.orders[Kernel::ENTRY]);
        let stores_vectors =
            entry.placed().any(|value| matches!(entry.op(value), Op::Store { values, .. } if values.len() > 1));
        let shapes = || analyzer.shapes(Kernel::ENTRY, order, &probe, &Placement::new(analyzer.kernel, probe.lanes));
        stores_vectors && !Packs::new(entry, order, &shapes(), &|_| false).is_empty()
    };
    let (least_width, least_row) =
        if !is_large && has_packs() { (target.native_lanes() / 2, 2) } else { (target.native_lanes(), 4) };
    let most_width = most_width(analyzer.kernel, variant);
    let widths = match options.width {
        Some(width) => width.min(most_width)..=width.min(most_width),
        None if is_large => target.native_lanes()..=target.native_lanes(),
        // Between barriers often few work-items take part, and the tiles of the others are skipped.
        None if analyzer.group.is_some() => least_width..=MAX_SUB_GROUP_SIZE,
        None => least_width..=most_width.min(target.useful_lanes()),
    };
    let mut candidates = Vec::new();
    for width in (0..=MAX_WIDTH.ilog2()).map(|power| 1 << power).filter(|width| widths.contains(width)) {
        candidates.extend(grids(width, extents).filter(|layout| layout.rows == 1 || layout.lanes >= least_row));
        if matches!(freedom, Freedom::WithinGroups(_)) && extents[0] < width && extents[1] * extents[2] > 1 {
            candidates.push(Layout { linear: true, ..Layout::along(0, width) });
        }
    }
    if candidates.is_empty() {
        let (dimension, longest) = extents.into_iter().enumerate().rev().max_by_key(|entry| entry.1).expect("three");
        let lanes = if longest == 1 { 1 } else { longest.next_power_of_two().max(4) };
        candidates.push(Layout::along(dimension, options.width.unwrap_or(lanes).min(*widths.start())));
    }
    if options.width.is_none() && !is_large && candidates[0].width() > 1 {
        candidates.push(Layout::along(candidates[0].lane_dimension, 1));
    }
    candidates.iter_mut().for_each(|layout| layout.groups = groups(layout));
    if let [only] = candidates[..] { only } else { cheapest(analyzer, target, &candidates, extents) }
}

/// The host and the tools take the active lanes as one word.
fn most_width(kernel: &Kernel, variant: &Variant) -> u32 {
    let calls_the_host =
        |function: &Function| function.placed().any(|value| matches!(function.op(value), Op::Host(..)));
    let has_one_word = variant.options.tool.is_some() || kernel.functions.values().any(calls_the_host);
    if has_one_word { MAX_SUB_GROUP_SIZE } else { MAX_WIDTH }
}

/// The tiles of `width` work-items that are not much larger than the group.
fn grids(width: u32, extents: [u32; 3]) -> impl Iterator<Item = Layout> {
    let dimensions = [(0, 1), (0, 2), (1, 0), (1, 2), (2, 0)];
    let layouts = dimensions.into_iter().flat_map(move |(lane_dimension, row_dimension)| {
        [1, 2, 4, 8].map(|rows| Layout { rows, row_dimension, ..Layout::along(lane_dimension, width / rows) })
    });
    layouts.filter(move |layout| {
        let is_repeat = layout.rows == 1 && layout.row_dimension == 2;
        let fits = layout.tile().iter().zip(extents).all(|(&step, extent)| step <= extent.next_power_of_two());
        fits && !is_repeat
    })
}

fn cheapest(analyzer: &Analyzer, target: &Target, candidates: &[Layout], extents: [u32; 3]) -> Layout {
    // Shapes depend little on the size of a tile, so one analysis serves all tiles that lie the same way.
    let orientation = |l: &Layout| (l.linear, l.lane_dimension, (l.rows > 1).then_some(l.row_dimension));
    let mut candidates = candidates.to_vec();
    candidates.sort_by_key(orientation);
    let mut estimates = Vec::new();
    for alike in candidates.chunk_by(|a, b| orientation(a) == orientation(b)) {
        let distance = |layout: &&Layout| (layout.width() == 1, layout.lanes.abs_diff(target.native_lanes()));
        let typical = alike.iter().min_by_key(distance).expect("not empty");
        estimates.extend(estimate(analyzer, target, typical, alike, extents));
    }
    // A guess such as that `id / 8` is the same along a row holds only for short rows, so a winner must be confirmed.
    loop {
        let best = estimates.iter_mut().min_by(|a, b| a.cycles.total_cmp(&b.cycles)).expect("there is a candidate");
        if best.is_confirmed {
            return best.layout;
        }
        *best = estimate(analyzer, target, &best.layout, &[best.layout], extents)[0];
    }
}

#[derive(Clone, Copy)]
struct Estimate {
    layout: Layout,
    cycles: f32,
    /// Whether the layout's own shapes would give the same.
    is_confirmed: bool,
}

/// For each of `layouts`, from the shapes that `typical` has.
fn estimate(
    analyzer: &Analyzer,
    target: &Target,
    typical: &Layout,
    layouts: &[Layout],
    extents: [u32; 3],
) -> Vec<Estimate> {
    let placement = Placement::new(analyzer.kernel, typical.lanes);
    let facts = analyzer.facts(Kernel::ENTRY, typical, &placement);
    let estimator = Estimator::new(analyzer.kernel, &facts, target);
    let is_guess = |shape: &Shape| matches!(shape.lanes, Lanes::Linear(linear) if !linear.certain);
    let has_guesses = facts.shapes.values.values().any(is_guess);
    let estimate = |&layout: &Layout| Estimate {
        layout,
        cycles: estimator.cycles_per_item(&layout) / occupancy(&layout, extents),
        is_confirmed: !has_guesses || layout.lanes <= typical.lanes,
    };
    layouts.iter().map(estimate).collect()
}

/// The share of lanes that hold a work-item.
fn occupancy(layout: &Layout, extents: [u32; 3]) -> f32 {
    let extents = if layout.linear { [extents.iter().product(), 1, 1] } else { extents };
    let share = |(&step, extent): (&u32, u32)| extent as f32 / extent.next_multiple_of(step) as f32;
    layout.tile().iter().zip(extents).map(share).product()
}
