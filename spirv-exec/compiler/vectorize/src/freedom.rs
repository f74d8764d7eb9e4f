//! What a kernel can tell about the grouping of its work-items, and so which layouts keep its meaning.

use crate::layout::Layout;
use crate::target::Target;
use softwarp_abi::tool::Tool;
use softwarp_abi::variant::{Groups, Variant};
use softwarp_ir::analysis::has_spin_lock;
use softwarp_ir::{Kernel, Op, Query, Space, Storage, Type, passes};

pub enum Freedom {
    /// The tile must be a sub-group, or one work-item.
    None(Layout),
    /// Any tile within a group.
    WithinGroups(Groups),
    /// Any tile of the range. The ids may have been worked out for one local size.
    Range { assumed_local_size: Option<[u32; 3]> },
}

#[derive(Default)]
struct Sees {
    ids: bool,
    /// Barriers or local memory.
    neighbours: bool,
    sub_groups: bool,
    /// Volatile local memory marks code that counts on a GPU's warps running in step.
    warps: bool,
    /// Through atomic or volatile memory a group may wait for an earlier one, which it cannot do in the same vector.
    other_groups: bool,
}

impl Sees {
    fn of(kernel: &Kernel) -> Self {
        use Query::*;
        let (entry, mut sees) = (kernel.entry(), Self::default());
        sees.other_groups = kernel.functions.values().any(|function| {
            let mut accesses = function.placed().filter_map(|value| function.op(value).access());
            accesses.any(|(_, access)| access.is_shared())
        });
        let mut note = |op: &Op| match *op {
            Op::Query(SubGroupId | SubGroupLocalId, _) | Op::SubGroupBarrier(_) => sees.sub_groups = true,
            Op::Ballot(_) | Op::Shuffle { .. } | Op::Combine(..) => sees.sub_groups = true,
            Op::Query(LocalId | GroupId | LocalSize | EnqueuedLocalSize | NumGroups | LocalLinearId, _) => {
                sees.ids = true
            }
            Op::Barrier(_) => sees.neighbours = true,
            Op::Variable(id) => sees.neighbours |= kernel.variables[id].storage == Storage::Local,
            Op::Parameter(index) => {
                let parameter = &entry.parameters[index as usize];
                sees.neighbours |= parameter.ty == Type::Ptr && parameter.space == Space::Local;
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

impl Freedom {
    /// Dissolves groups that are too small to fill a vector, where nothing but their ids holds them together.
    pub fn claim(kernel: &mut Kernel, target: &Target, variant: &Variant, sees_local_size: bool) -> Self {
        let (sees, options, local_size) = (Sees::of(kernel), &variant.options, variant.range.local_size);
        let given = local_size.map_or(Groups::Any, Groups::Exactly);
        if let Some(Tool::Profile { warp }) = options.tool {
            // A function gets one row at a time, and must see the whole warp.
            let layout = sub_group_layout(warp, given);
            let is_split = layout.rows > 1 && kernel.functions.len() > 1;
            return Self::None(if is_split { Layout { linear: true, ..Layout::row_of(warp, given) } } else { layout });
        }
        if sees.sub_groups || options.shuffle || (sees.warps && options.width.is_none()) {
            return Self::None(sub_group_layout(options.sub_group_size, given));
        }
        if sees.other_groups && kernel.functions.values().any(has_spin_lock) {
            return Self::None(Layout::row_of(1, given));
        }
        let is_followed = matches!(options.tool, Some(Tool::Check(checks)) if checks.follows_groups());
        match local_size {
            _ if sees.neighbours || is_followed => Self::WithinGroups(given),
            _ if !sees.ids => Self::Range { assumed_local_size: local_size.filter(|_| sees_local_size) },
            Some(size) if !sees.other_groups && size.iter().product::<u32>() < target.native_lanes() => {
                passes::dissolve_groups(&mut kernel.functions[Kernel::ENTRY], size);
                Self::Range { assumed_local_size: local_size }
            }
            _ => Self::WithinGroups(given),
        }
    }

    /// How far a tile may usefully reach in each dimension.
    pub fn extents(&self, variant: &Variant) -> [u32; 3] {
        match *self {
            Self::None(layout) => layout.tile(),
            Self::WithinGroups(Groups::Exactly(size)) => size,
            Self::WithinGroups(_) => [variant.range.extent[0], 1, 1],
            Self::Range { .. } => variant.range.extent,
        }
    }

    /// A layout like the one that will be chosen.
    pub fn probe(&self, target: &Target, variant: &Variant) -> Layout {
        let extents = self.extents(variant);
        match *self {
            Self::None(layout) => layout,
            _ if extents == [1; 3] => Layout::row_of(1, Groups::Any),
            _ => Layout::along(extents.iter().position(|&extent| extent > 1).unwrap_or(0), target.native_lanes()),
        }
    }
}

/// A tile that is one sub-group: consecutive linear ids, as whole rows of the group where that is possible.
fn sub_group_layout(size: u32, groups: Groups) -> Layout {
    let row = Layout::row_of(size, groups);
    match groups {
        Groups::Exactly([x, y, z]) if x.is_multiple_of(size) || y * z == 1 => row,
        Groups::Exactly([x, y, z]) if x >= 4 && size.is_multiple_of(x) && (y.is_multiple_of(size / x) || z == 1) => {
            Layout { lanes: x, rows: size / x, ..row }
        }
        _ => Layout { linear: true, ..row },
    }
}
