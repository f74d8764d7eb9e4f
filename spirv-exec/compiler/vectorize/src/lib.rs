//! Widens the kernel IR into LLVM vector code.
#![forbid(unsafe_code)]

mod asm;
mod choose;
mod cost;
mod facts;
mod freedom;
mod instructions;
mod layout;
mod reshape;
mod rivals;
mod storage;
mod target;
mod transpose;
mod widen;
mod widener;

use facts::Analyzer;
use freedom::Freedom;
use layout::Layout;
use rivals::Choice;
use softwarp_abi::variant::{Plan, Variant};
use softwarp_ir::analysis::BlockOrder;
use softwarp_ir::{Arena, Function, FunctionId, Kernel, Storage, passes};
use storage::Placement;
use target::Target;
use widener::{Unit, Widener};

/// The LLVM passes that emitted code expects before instruction selection.
pub const CLEANUP_PASSES: &str =
    "function(mem2reg),always-inline,function(early-cse,sccp,instsimplify,adce,simplifycfg,loop-mssa(licm),early-cse)";

/// A module of LLVM assembly that defines the entry point, without a target triple or data layout.
pub struct Emitted {
    pub assembly: String,
    pub plan: Plan,
}

/// `sees_local_size` says that the kernel asked for a local id or size whose answer was folded before the lift.
pub fn emit(mut kernel: Kernel, variant: &Variant, sees_local_size: bool) -> Emitted {
    let (target, small_ids) = (Target::of(variant.options.isa), variant.range.small_ids);
    passes::infer_spaces(&mut kernel);
    let is_exact = rivals::is_exact(&kernel);
    for function in kernel.functions.values_mut() {
        passes::contract(function);
        passes::remove_dead_code(function);
        passes::widen_indices(function);
        passes::batch_chains(function, target.registers as usize);
    }
    let freedom = Freedom::claim(&mut kernel, &target, variant, sees_local_size);
    let by_lane = &reshape::reduce_gathers(&mut kernel, &freedom.probe(&target, variant), small_ids);
    let orders: Arena<FunctionId, BlockOrder> = kernel.functions.values_mut().map(normalize).collect();
    let group = facts::group_shapes(&kernel, &orders[Kernel::ENTRY]);
    let analyzer = Analyzer { kernel: &kernel, orders: &orders, group: group.as_ref(), by_lane, small_ids };
    let layout = choose::choose(&analyzer, &target, variant, &freedom);

    let placement = Placement::new(&kernel, layout.lanes);
    let spread = |function| passes::spread_offsets(function, &placement.interleaved, layout.lanes);
    let spread: Arena<FunctionId, _> = kernel.functions.values_mut().map(spread).collect();
    let analyzer = Analyzer { kernel: &kernel, orders: &orders, group: group.as_ref(), by_lane, small_ids };
    let unit =
        Unit { kernel: &kernel, target: &target, placement: &placement, options: &variant.options, small_ids, by_lane };

    let facts = analyzer.facts(Kernel::ENTRY, &layout, &placement);
    let tallies = widen::can_tally(&kernel, facts.order, &facts.used);
    let (mut assembly, mut remarks, tile_bytes) =
        Widener::new(&unit, &facts, layout, &spread[Kernel::ENTRY]).write_entry(tallies);
    for id in kernel.functions.ids().skip(1) {
        let row = Layout { rows: 1, lanes: if by_lane.contains(&id) { 1 } else { layout.lanes }, ..layout };
        let facts = analyzer.facts(id, &row, &placement);
        let (text, more) = Widener::new(&unit, &facts, row, &spread[id]).write_function(id);
        assembly += &text;
        remarks.extend(more);
    }
    assembly.extend(constant_tables(&kernel));
    assembly += asm::Asm::METADATA;

    let operations =
        || kernel.functions.values().flat_map(|function| function.placed().map(|value| function.op(value)));
    let (private_fixed, private_per_tile) = if group.is_some() { (0, tile_bytes) } else { (tile_bytes, 0) };
    let plan = Plan {
        tile: layout.tile(),
        linear: layout.linear,
        groups: layout.groups,
        assumed_local_size: if let Freedom::Range { assumed_local_size } = freedom { assumed_local_size } else { None },
        small_ids,
        uses_double: kernel
            .functions
            .values()
            .any(|function| function.placed().any(|value| function.ty(value) == softwarp_ir::Type::F64)),
        local_bytes: placement.local_bytes,
        private_fixed: private_fixed + if tallies { widen::TALLY_BYTES as u64 } else { 0 },
        private_per_tile,
        crosswise: facts.function.placed().any(|value| facts.runs_across_rows(value)),
        has_loops: orders.values().any(|order| !order.loops.is_empty()),
        may_wait: !tallies && operations().any(|op| op.access().is_some_and(|(_, access)| access.is_shared())),
        instructions: operations().count() as u32,
        remarks: remarks.into_iter().collect(),
        rivals: rivals::rivals(
            &kernel,
            &target,
            variant,
            &Choice { facts: &facts, layout, freedom: &freedom, is_exact },
        ),
    };
    Emitted { assembly, plan }
}

/// Brings a function into the form that the analyses expect.
fn normalize(function: &mut Function) -> BlockOrder {
    passes::remove_dead_code(function);
    passes::split_at_barriers(function);
    let order = BlockOrder::new(function);
    passes::keep_loop_values(function, &order);
    order
}

fn constant_tables(kernel: &Kernel) -> impl Iterator<Item = String> {
    kernel.variables.iter().filter_map(|(id, variable)| {
        let Storage::Constant { bytes } = &variable.storage else { return None };
        let text: String = bytes.iter().map(|byte| format!("\\{byte:02x}")).collect();
        Some(format!("@{id} = private constant [{} x i8] c\"{text}\", align {}\n", bytes.len(), variable.align.max(1)))
    })
}
