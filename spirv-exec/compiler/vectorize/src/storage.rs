//! Places the kernel's variables in the worker's arenas.

use softwarp_ir::analysis::{Lanes, Linear, Shape};
use softwarp_ir::{Arena, Kernel, Storage, VariableId, passes};

/// Whole cache lines, so that vectors of interleaved elements are aligned.
const LINE: u64 = 64;

#[derive(Clone)]
pub struct Placement {
    /// The element size of each variable that is laid out by lane.
    pub interleaved: Arena<VariableId, Option<u32>>,
    /// In the local arena, or in one row's part of the private arena.
    pub offsets: Arena<VariableId, u64>,
    pub local_bytes: u64,
    pub row_bytes: u64,
    pub row_align: u64,
    is_across_rows: bool,
}

impl Placement {
    pub fn new(kernel: &Kernel, lanes: u32) -> Self {
        let (mut local, mut private, mut row_align) = (0, 0, LINE);
        let offsets = kernel.variables.values().map(|variable| {
            let align = LINE.max(variable.align.into());
            let (end, bytes): (&mut u64, _) = match variable.storage {
                Storage::Local => (&mut local, variable.size),
                Storage::Private => {
                    row_align = row_align.max(align);
                    (&mut private, private_stride(variable).saturating_mul(lanes.into()))
                }
                Storage::Program { offset } => return offset,
                Storage::Constant { .. } => return 0,
            };
            let offset = end.next_multiple_of(align);
            // No arena can be this large, so the launch is refused before the offsets matter.
            *end = offset.saturating_add(bytes).min(1 << 48);
            offset
        });
        Self {
            offsets: offsets.collect(),
            interleaved: passes::interleavable(kernel),
            local_bytes: local.next_multiple_of(128),
            row_bytes: private.next_multiple_of(row_align),
            row_align,
            is_across_rows: false,
        }
    }

    /// For the shapes from row to row: private variables are then a whole row apart.
    pub fn across_rows(&self) -> Self {
        Self { is_across_rows: true, ..self.clone() }
    }

    pub fn variable_shape(&self, kernel: &Kernel, id: VariableId, has_rows: bool) -> Shape {
        let variable = &kernel.variables[id];
        if variable.storage != Storage::Private {
            return Shape::UNIFORM;
        }
        let stride = self.interleaved[id].map_or(private_stride(variable), u64::from);
        let stride = if self.is_across_rows { self.row_bytes } else { stride };
        Shape { lanes: Lanes::Linear(Linear::exact(stride as i64)), rows: has_rows }
    }
}

fn private_stride(variable: &softwarp_ir::Variable) -> u64 {
    variable.size.max(1).next_multiple_of(variable.align.max(1).into())
}
