//! Chooses the layout of a kernel: of those that its meaning allows, the one that is estimated to be fastest.

use crate::cost::Estimator;
use crate::facts::Subject;
use crate::layout::Layout;
use crate::storage::Placement;
use crate::target::Target;
use softwarp_abi::variant::{Groups, MAX_WIDTH, Variant};
use softwarp_ir::{Kernel, Op, Query, Space, Storage, Type};

/// Larger kernels get one register of lanes, since both the choice and wider code cost build time.
const SEARCH_LIMIT: usize = 3000;

/// What a kernel can tell about the grouping of work-items.
#[derive(Default)]
struct Sees {
    groups: bool,
    sub_groups: bool,
    /// Volatile local memory marks code that counts on a GPU's warps running in step.
    warps: bool,
}

impl Sees {
    fn of(kernel: &Kernel) -> Self {
        use Query::*;
        let (entry, mut sees) = (kernel.entry(), Self::default());
        let mut note = |op: &Op| match *op {
            Op::Query(SubGroupId | SubGroupLocalId, _) | Op::SubGroupBarrier(_) => sees.sub_groups = true,
            Op::Ballot(_) | Op::Shuffle { .. } | Op::Combine(..) => sees.sub_groups = true,
            Op::Query(LocalId | GroupId | LocalSize | EnqueuedLocalSize | NumGroups | LocalLinearId, _)
            | Op::Barrier(_) => {
                sees.groups = true;
            }
            Op::Variable(id) => sees.groups |= kernel.variables[id].storage == Storage::Local,
            Op::Parameter(index) => {
                let parameter = &entry.parameters[index as usize];
                sees.groups |= parameter.ty == Type::Ptr && parameter.space == Space::Local;
            }
            Op::Load { access, .. } => {
                sees.warps |= access.volatile && access.order.is_none() && access.space == Space::Local
            }
            _ => {}
        };
        entry.placed().for_each(|value| note(entry.op(value)));
        entry.for_each_use(|value, _| note(entry.op(value)));
        sees
    }
}

pub fn choose(subject: &Subject, target: &Target, variant: &Variant, sees_local_size: bool) -> Layout {
    let (sees, options, range) = (Sees::of(subject.kernel), &variant.options, &variant.range);
    let given = range.local_size.map_or(Groups::Any, Groups::Exactly);
    if sees.sub_groups || options.shuffle || (sees.warps && options.width.is_none()) {
        return sub_group_layout(options.sub_group_size, given);
    }
    let is_observed = sees.groups || sees_local_size;
    let extents = match given {
        Groups::Exactly(size) if is_observed => size,
        _ if is_observed => [range.extent[0], 1, 1],
        _ => range.extent,
    };
    let finish = |layout: Layout| match is_observed {
        true => layout,
        false => {
            let whole_tiles = layout.tile().iter().zip(range.divisor).all(|(&step, divisor)| step <= divisor);
            Layout { groups: Groups::Unobserved { whole_tiles }, ..layout }
        }
    };
    let is_large = subject.kernel.functions.values().map(|f| f.placed().count()).sum::<usize>() > SEARCH_LIMIT;
    let widths = match options.width {
        Some(width) => width..=width,
        None if is_large => target.native_lanes()..=target.native_lanes(),
        None => target.native_lanes()..=MAX_WIDTH,
    };
    let mut candidates = Vec::new();
    for width in (0..=MAX_WIDTH.ilog2()).map(|power| 1 << power).filter(|width| widths.contains(width)) {
        candidates.extend(grids(width, extents, given).map(finish));
        if is_observed && range.local_size.is_some_and(|size| size[0] < width && size[1] * size[2] > 1) {
            candidates.push(Layout { linear: true, ..Layout::row_of(width, given) });
        }
    }
    if candidates.is_empty() {
        let (lane_dimension, &longest) =
            extents.iter().enumerate().rev().max_by_key(|&(_, extent)| extent).expect("three");
        let lanes = options.width.unwrap_or(longest.next_power_of_two().max(4)).min(*widths.start());
        return finish(Layout {
            lane_dimension,
            row_dimension: (lane_dimension + 1) % 3,
            ..Layout::row_of(lanes, given)
        });
    }
    cheapest(subject, target, &candidates, extents)
}

/// The tiles of `width` work-items that are not much larger than the group.
fn grids(width: u32, extents: [u32; 3], groups: Groups) -> impl Iterator<Item = Layout> {
    let dimensions = [(0, 1), (0, 2), (1, 0), (1, 2), (2, 0)];
    let layouts = dimensions.into_iter().flat_map(move |(lane_dimension, row_dimension)| {
        [1, 2, 4, 8].map(|rows| Layout {
            lanes: width / rows,
            rows,
            lane_dimension,
            row_dimension,
            linear: false,
            groups,
        })
    });
    layouts.filter(move |layout| {
        let is_repeat = layout.rows == 1 && layout.row_dimension == 2;
        let fits = layout.tile().iter().zip(extents).all(|(&step, extent)| step <= extent.next_power_of_two());
        fits && !is_repeat && (layout.rows == 1 || layout.lanes >= 4)
    })
}

fn cheapest(subject: &Subject, target: &Target, candidates: &[Layout], extents: [u32; 3]) -> Layout {
    // Shapes depend little on the size of a tile, so one analysis serves all tiles that lie the same way.
    let orientation = |l: &Layout| (l.linear, l.lane_dimension, (l.rows > 1).then_some(l.row_dimension));
    let mut candidates = candidates.to_vec();
    candidates.sort_by_key(orientation);
    let mut costs = Vec::new();
    for alike in candidates.chunk_by(|a, b| orientation(a) == orientation(b)) {
        let typical =
            alike.iter().min_by_key(|layout| layout.lanes.abs_diff(target.native_lanes())).expect("not empty");
        let placement = Placement::new(subject.kernel, typical.lanes);
        let facts = subject.facts(Kernel::ENTRY, typical, &placement);
        let estimator = Estimator::new(subject.kernel, &facts, target, &placement);
        costs.extend(
            alike.iter().map(|layout| (estimator.cycles_per_item(layout) / occupancy(layout, extents), *layout)),
        );
    }
    costs.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).expect("there is a candidate").1
}

/// The share of lanes that hold a work-item.
fn occupancy(layout: &Layout, extents: [u32; 3]) -> f32 {
    let extents = if layout.linear { [extents.iter().product(), 1, 1] } else { extents };
    let share = |(&step, extent): (&u32, u32)| extent as f32 / extent.next_multiple_of(step) as f32;
    layout.tile().iter().zip(extents).map(share).product()
}

/// A tile that is one sub-group: consecutive linear ids, as whole rows of the group where that is possible.
fn sub_group_layout(size: u32, groups: Groups) -> Layout {
    let row = Layout::row_of(size, groups);
    match groups {
        Groups::Exactly([x, y, z]) if x % size == 0 || y * z == 1 => row,
        Groups::Exactly([x, y, z]) if x >= 4 && size % x == 0 && (y % (size / x) == 0 || z == 1) => {
            Layout { lanes: x, rows: size / x, ..row }
        }
        _ => Layout { linear: true, ..row },
    }
}
