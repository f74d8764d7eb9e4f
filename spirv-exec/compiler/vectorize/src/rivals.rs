//! The other codes that the engine may race against this one. Each must give the same bits, so that no result depends
//! on a timing.

use crate::facts::Facts;
use crate::freedom::Freedom;
use crate::layout::Layout;
use crate::target::Target;
use softwarp_abi::variant::{Rivals, Variant};
use softwarp_ir::analysis::{Lanes, is_scattered, steering_parameters};
use softwarp_ir::{BinaryOp, Flags, Function, Instruction, Kernel, Op, Space, TernaryOp, UnaryOp};

/// Whether LLVM rounds alike whichever operands it knows. Ask this before anything is contracted.
pub fn is_exact(kernel: &Kernel) -> bool {
    let functions = kernel.functions.values();
    !functions.flat_map(|function| function.placed().map(|value| &function.values[value])).any(|instruction| {
        let may_be_split = matches!(instruction.op, Op::Ternary(TernaryOp::MulAdd, ..));
        may_be_split || instruction.flags.has(Flags::CONTRACT) || instruction.flags.has(Flags::APPROXIMATE)
    })
}

/// What has been decided about a kernel's code.
pub struct Choice<'a> {
    pub facts: &'a Facts<'a>,
    pub layout: Layout,
    pub freedom: &'a Freedom,
    pub is_exact: bool,
}

pub fn rivals(kernel: &Kernel, target: &Target, variant: &Variant, choice: &Choice) -> Rivals {
    let arguments = steering_parameters(kernel.entry());
    let sees_the_tile = |function: &Function| {
        let mut used = function.values.table(false);
        function.for_each_use(|value, _| used[value] = true);
        function.placed().any(|value| depends_on_the_tile(&function.values[value], used[value]))
    };
    let may_retile = !matches!(choice.freedom, Freedom::None(_)) && !kernel.functions.values().any(sees_the_tile);
    Rivals {
        widths: if may_retile { widths(target, variant, choice) } else { Vec::new() },
        may_fold: choice.is_exact && !arguments.is_empty(),
        arguments,
    }
}

/// Estimates differ between instructions. The order of work-items shows in atomics, and in the races on local memory
/// that programs written for warps have.
fn depends_on_the_tile(instruction: &Instruction, is_used: bool) -> bool {
    match &instruction.op {
        Op::Atomic { op: Some(_), access, .. } if access.space == Space::Global => is_used || instruction.ty.is_float(),
        Op::Binary(BinaryOp::FDiv, ..) | Op::Unary(UnaryOp::Sqrt, _) => instruction.flags.has(Flags::APPROXIMATE),
        Op::Barrier(_) | Op::Host(..) => true,
        op => op.access().is_some_and(|(_, access)| access.is_shared() || access.space == Space::Local),
    }
}

fn widths(target: &Target, variant: &Variant, Choice { facts, layout, freedom, .. }: &Choice) -> Vec<u32> {
    let (function, width) = (facts.function, layout.width());
    let may_go_by_lane = |value| match function.op(value) {
        Op::Call(..) => true,
        op => op.access().is_some_and(|(address, _)| match facts.shapes.values[address].lanes {
            Lanes::Linear(linear) => !linear.certain || is_scattered(function, value, &facts.shapes),
            lanes => lanes == Lanes::Varying,
        }),
    };
    let scalar = (width > 1 && function.placed().any(may_go_by_lane)).then_some(1);
    let room = freedom.extents(variant).iter().product::<u32>().min(target.useful_lanes());
    let neighbours = [2 * width.max(target.native_lanes() / 2), width / 2];
    scalar
        .into_iter()
        .chain(neighbours.into_iter().filter(|width| (target.native_lanes()..=room).contains(width)))
        .collect()
}
