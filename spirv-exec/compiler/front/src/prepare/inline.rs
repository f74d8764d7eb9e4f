//! Inlines everything, except large functions whose copies would make the kernel slow to compile.
//!
//! Inlining goes from the entry downwards, so that LLVM leaves out of each copy what its constant arguments rule out.

use super::entry::allow_for_other_work_items;
use super::images::{IMAGE_FORMAT, Images};
use super::optimize;
use super::primitives::Primitive;
use crate::failure::{Result, over_limit, rejected};
use crate::link::{CallGraph, readable, variables_used};
use crate::llvm::{Attribute, ModuleExt, Position, Space, Value};
use inkwell::module::Module;
use rustc_hash::{FxHashMap, FxHashSet};

/// Sizes count scalar operations. Inlining may add this many, and then as many again as the functions have.
const FREE_GROWTH: u64 = 4000;
/// To meet the budget, functions above each of these sizes in turn stay calls.
const SIZE_LIMITS: [u64; 7] = [u64::MAX, 3200, 1600, 800, 400, 200, 100];
/// What is left of an image built-in once its format and its sampler are known.
const IMAGE_FUNCTION_SIZE: u64 = 60;
const LARGEST_KERNEL: u64 = 4_000_000;

#[derive(Clone, Copy, Default)]
struct Facts {
    own_size: u64,
    call_sites: u32,
    /// Whether it reaches something that only the entry may use.
    needs_entry: bool,
    /// Whether it reaches a point at which the writes of other work-items become visible.
    synchronizes: bool,
    asks_format: bool,
    reaches_image: bool,
}

/// Marks a function that must end up in the entry.
pub const NEEDS_ENTRY: &str = "softwarp-needs-entry";

/// `simplify` runs before the image built-ins are inlined, to show which arguments they are given.
pub fn inline(module: &Module, entry: Value, images: &mut Images, simplify: impl FnOnce()) -> Result<()> {
    let graph = CallGraph::new([entry]);
    let facts = gather_facts(&graph);
    if facts[&entry].synchronizes {
        allow_for_other_work_items(entry);
    }
    let kept = choose_calls(&graph, &facts, entry)?;
    let inliner = Inliner { facts: &facts, kept: &kept };
    for &function in graph.order.iter().filter(|function| kept.contains(function)) {
        for holder in function.call_sites().into_iter().chain([function]) {
            holder.remove_attributes(Position::Function, &["alwaysinline", "convergent"]);
        }
        function.add_attribute(Position::Function, Attribute::Flag("noinline"));
        inliner.flatten(function.calls().map(|(call, _)| call).collect(), Some(images))?;
    }
    let postponed = inliner.flatten(entry.calls().map(|(call, _)| call).collect(), None)?;
    if postponed {
        // Images and samplers that were passed through variables are now seen to be the kernel's arguments.
        simplify();
        inliner.flatten(entry.calls().map(|(call, _)| call).collect(), Some(images))?;
    }
    images.finish(module);
    Ok(())
}

/// Fails as [`inline`] would if the kernel is too large.
pub fn check_size(entry: Value) -> Result<()> {
    let graph = CallGraph::new([entry]);
    choose_calls(&graph, &gather_facts(&graph), entry).map(drop)
}

/// The kernels that may come near the limit, judged before they are simplified and have their built-ins.
pub fn large_kernels(module: &Module, graph: &CallGraph) -> Vec<String> {
    /// For each component. A larger built-in stays a call in a kernel of this size.
    const BUILT_IN_SIZE: u64 = 1000;
    let mut sizes = FxHashMap::<Value, u64>::default();
    for &function in &graph.order {
        let size = if function.is_declaration() {
            let types = function.parameters().map(Value::ty).chain([function.value_type().result()]);
            let components = types.filter_map(|ty| ty.lanes()).max().unwrap_or(1);
            if function.is_intrinsic() { 0 } else { BUILT_IN_SIZE * u64::from(components) }
        } else {
            let own_size = function.instructions().map(optimize::weight).sum();
            graph.callees(function).iter().map(|callee| sizes[callee]).fold(own_size, u64::saturating_add)
        };
        sizes.insert(function, size);
    }
    let large = module.kernels().filter(|kernel| sizes[kernel] > LARGEST_KERNEL / 2);
    large.map(|kernel| kernel.name().into_owned()).collect()
}

fn gather_facts(graph: &CallGraph) -> FxHashMap<Value, Facts> {
    let mut all = FxHashMap::<Value, Facts>::default();
    for &function in &graph.order {
        let primitive = Primitive::of(function);
        let mut facts = Facts {
            needs_entry: matches!(primitive, Some(Primitive::Query | Primitive::SubGroup | Primitive::Barrier)),
            synchronizes: matches!(primitive, Some(Primitive::SubGroup | Primitive::Barrier)),
            ..Facts::default()
        };
        facts.needs_entry |= function.has_mark(NEEDS_ENTRY);
        for instruction in function.instructions() {
            facts.own_size += optimize::weight(instruction);
            facts.synchronizes |= instruction.orders_memory();
        }
        variables_used(function, |variable, _| facts.needs_entry |= variable.ty().space() == Some(Space::LOCAL));
        for callee in graph.callees(function) {
            let inner = all.entry(*callee).or_default();
            inner.call_sites += 1;
            facts.needs_entry |= inner.needs_entry;
            facts.synchronizes |= inner.synchronizes;
            facts.asks_format |= callee.name() == IMAGE_FORMAT;
            facts.reaches_image |= inner.reaches_image || facts.asks_format;
        }
        all.insert(function, facts);
    }
    all
}

/// The functions that stay calls.
fn choose_calls(graph: &CallGraph, facts: &FxHashMap<Value, Facts>, entry: Value) -> Result<FxHashSet<Value>> {
    let budget = FREE_GROWTH + 2 * facts.values().map(|facts| facts.own_size).sum::<u64>();
    let mut choices = SIZE_LIMITS.into_iter().map(|limit| keep_above(limit, graph, facts, entry));
    let mut best = choices.next().expect("there are limits");
    while let Some(next) = (best.1 > budget).then(|| choices.next()).flatten() {
        // A call has its price, so it must save a good part of the code.
        if next.1 < best.1 - best.1 / 8 {
            best = next;
        }
    }
    if best.1 > LARGEST_KERNEL {
        let name = entry.name();
        return Err(over_limit(format!("kernel {name} has more than {LARGEST_KERNEL} operations once it is inlined")));
    }
    Ok(best.0)
}

/// Keeps the functions that are larger than `limit` and called more than once. Gives them, and the size of all code.
fn keep_above(limit: u64, graph: &CallGraph, all: &FxHashMap<Value, Facts>, entry: Value) -> (FxHashSet<Value>, u64) {
    let (mut kept, mut total) = (FxHashSet::default(), 0u64);
    let mut size_at_call = FxHashMap::<Value, u64>::default();
    for &function in graph.order.iter().filter(|function| !function.is_declaration()) {
        let facts = all[&function];
        let inner = graph.callees(function).iter().filter_map(|callee| size_at_call.get(callee).copied());
        let size =
            if facts.asks_format { IMAGE_FUNCTION_SIZE } else { inner.fold(facts.own_size, u64::saturating_add) };
        let is_costly =
            size > limit && facts.call_sites > 1 && !function.has_attribute(Position::Function, "alwaysinline");
        let wants_call = is_costly || function.has_attribute(Position::Function, "noinline");
        if function == entry {
            total = total.saturating_add(size);
        } else if wants_call && !facts.needs_entry && !facts.reaches_image {
            kept.insert(function);
            total = total.saturating_add(size);
        } else {
            size_at_call.insert(function, size);
        }
    }
    (kept, total)
}

struct Inliner<'a> {
    facts: &'a FxHashMap<Value, Facts>,
    kept: &'a FxHashSet<Value>,
}

impl Inliner<'_> {
    /// Without `images`, calls that depend on an image's format are left, and the result says if there were any.
    fn flatten(&self, mut calls: Vec<Value>, mut images: Option<&mut Images>) -> Result<bool> {
        let mut postponed = false;
        // Taking the last call first keeps the blocks that are split short.
        while let Some(call) = calls.pop() {
            let Some(callee) = call.callee().filter(|callee| callee.is_function()) else { continue };
            if callee.is_declaration() || self.kept.contains(&callee) {
                continue;
            }
            if self.facts.get(&callee).is_some_and(|facts| facts.asks_format) {
                let Some(images) = images.as_mut() else {
                    postponed = true;
                    continue;
                };
                images.specialize(call, callee);
            }
            if call.call_type() != callee.value_type() || !call.inline(&mut calls) {
                return Err(rejected(format!("a call of `{}` cannot be inlined", readable(callee))));
            }
        }
        Ok(postponed)
    }
}
