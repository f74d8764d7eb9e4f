//! Walks the kernel once, and writes each instruction again with its checks.

use crate::bounds::Bounds;
use crate::code::{Code, integer_like};
use crate::ranges::Ranges;
use crate::roots::{Roots, mark};
use crate::taint::Taint;
use crate::{Call, Field, Origin, Purpose, Request, Site, Table, Use, phases};
use rustc_hash::{FxHashMap, FxHashSet};
use softwarp_abi::launch::Service;
use softwarp_abi::tool::{Checks, Fault, Mark};
use softwarp_ir::analysis::BlockOrder;
use softwarp_ir::*;

const COUNTER: Access = Access { space: Space::Private, align: 4, volatile: false, order: None };

/// Maps are by the values of the original, which keep their numbers.
pub struct Rewriter<'a> {
    pub original: &'a Function,
    pub checks: Checks,
    pub code: Code,
    pub table: Table,
    pub roots: Roots,
    pub ranges: Ranges<'a>,
    /// The accesses to local memory that may race.
    pub racing: FxHashSet<Value>,
    /// Whether relaxed atomics order other accesses too, as they do beside a fence or in a lock.
    pub all_atomics_order: bool,
    /// The operands of insertions.
    pub inserted_into: FxHashSet<Value>,
    pub to_local_shadow: Value,
    /// By object.
    pub firsts: Vec<Bounds>,
    pub bounds: FxHashMap<Value, Bounds>,
    pub shadows: FxHashMap<Value, Value>,
    taint: Taint,
    unset_variables: &'a [String],
    /// Each work-item's count of the barriers that it has passed.
    barriers: Option<Value>,
    /// The elements and shadows of each access.
    read: FxHashMap<Value, Vec<(Value, Value)>>,
    replaced: FxHashMap<Value, Value>,
    /// A new phi, the phi that it goes with, and which part of its bounds it is, unless it is its shadow.
    companions: Vec<(Value, Value, Option<usize>)>,
}

/// `kernel` is without its entry, and gains variables.
pub fn rewrite(
    original: &Function,
    kernel: &mut Kernel,
    request: &Request,
    local_size: Option<[u32; 3]>,
) -> (Function, Table) {
    let (order, uses, checks) = (BlockOrder::new(original), phases::uses(original), request.checks);
    let roots = Roots::new(original, &order, kernel, request.is_by_value);
    let mut code = Code::new(original.clone());
    code.function.blocks.values_mut().for_each(|block| block.body.clear());
    let racing = checks.has(Fault::DataRace).then(|| phases::racing_local_accesses(original, &order, &roots, &uses));
    let taint = checks.has(Fault::Uninitialized).then(|| Taint::new(original, &order, &roots));
    let mut rewriter = Rewriter {
        original,
        checks,
        to_local_shadow: code.word(0),
        code,
        table: Table { origins: vec![Origin::Unknown], locations: kernel.source.locations.clone(), ..Table::default() },
        roots,
        ranges: Ranges { function: original, homes: original.homes(), local_size },
        racing: racing.unwrap_or_default(),
        all_atomics_order: crate::locks::waits_on_an_atomic(original)
            || original.placed().any(|value| matches!(original.op(value), Op::Fence(_))),
        inserted_into: FxHashSet::default(),
        firsts: Vec::new(),
        bounds: FxHashMap::default(),
        shadows: FxHashMap::default(),
        taint: taint.unwrap_or_else(|| Taint::none(original)),
        unset_variables: request.unset_variables,
        barriers: None,
        read: FxHashMap::default(),
        replaced: FxHashMap::default(),
        companions: Vec::new(),
    };
    let insertions = original.placed().filter(|&value| rewriter.is_insertion(value));
    rewriter.inserted_into = insertions.flat_map(|value| original.op(value).operands()).collect();
    rewriter.begin(kernel);
    let mut ends = original.blocks.table(Function::START);
    for block in order.blocks() {
        let Block { body, exit, exit_location } = &original.blocks[block];
        rewriter.code.block = block;
        body.iter().for_each(|&value| rewriter.instruction(value, uses[value]));
        rewriter.code.location = *exit_location;
        ends[block] = rewriter.code.leave(exit.clone(), block);
    }
    rewriter.finish(&ends)
}

impl Rewriter<'_> {
    fn begin(&mut self, kernel: &mut Kernel) {
        self.to_local_shadow = self.launch_word(Type::I64);
        let mut locals = Vec::new();
        for id in 0..self.roots.objects.len() {
            let variable = self.roots.variables.get(&id).copied();
            let shadowed = variable.filter(|_| self.taint.variables.contains(&id));
            let twin = shadowed.map(|variable| kernel.variables.push(kernel.variables[variable].clone()));
            let bounds = self.first_bounds(id, twin);
            self.firsts.push(bounds);
            let address = match self.roots.objects[id].home {
                crate::Home::LocalArgument(index) => Op::Parameter(index),
                crate::Home::LocalVariable => Op::Variable(variable.expect("it is one")),
                _ => continue,
            };
            self.roots.objects[id].origin = self.origin_byte(Origin::Object(id));
            locals.push(self.code.leaf(address, Type::Ptr));
        }
        if self.checks.shadows_memory() && !locals.is_empty() {
            self.table.shadows_local = self.checks.has(Fault::Uninitialized);
            self.call(Call::Begin, &locals);
        }
        let has_barrier = self.original.placed().any(|value| matches!(self.original.op(value), Op::Barrier(_)));
        if has_barrier && (self.checks.has(Fault::DataRace) || self.checks.has(Fault::BarrierDivergence)) {
            let counter = Variable { name: "barriers".into(), size: 4, align: 4, storage: Storage::Private };
            let (address, zero) = (Op::Variable(kernel.variables.push(counter)), self.code.constant(Type::I32, 0));
            let address = *self.barriers.insert(self.code.leaf(address, Type::Ptr));
            self.code.emit(Op::Store { address, values: [zero].into_iter().collect(), access: COUNTER }, Type::Void);
        }
    }

    fn instruction(&mut self, value: Value, kind: Option<Use>) {
        let (original, ty) = (self.original, self.original.ty(value));
        self.code.location = original.values[value].location;
        match *original.op(value) {
            ref op if let Some(kind) = kind => {
                let read = self.access(value, kind);
                if !matches!(op, Op::Store { .. } | Op::Load { count: 2.., .. }) {
                    self.replace(value, read[0]);
                }
                self.read.insert(value, read);
            }
            Op::Part(load, index) if let Some(read) = self.read.get(&load) => self.replace(value, read[index as usize]),
            ref op if let Some((mark, operands)) = mark(original, op) => self.mark(value, mark, operands),
            ref op => {
                self.code.place(value);
                self.after_barrier(op);
                if self.taint.values[value] && ty != Type::Void {
                    let shadow = match op {
                        Op::Phi(_) => self.companion_phi(value, None, integer_like(ty)),
                        _ => self.derive_shadow(value),
                    };
                    self.shadows.insert(value, shadow);
                }
            }
        }
        if self.roots.is_needed[value] {
            self.follow_pointer(value);
        }
    }

    fn replace(&mut self, old: Value, (new, shadow): (Value, Value)) {
        self.replaced.insert(old, new);
        self.shadows.insert(old, shadow);
    }

    fn after_barrier(&mut self, op: &Op) {
        match (op, self.barriers) {
            (&Op::Barrier(flags), Some(address)) => {
                let before = self.code.load(address, Type::I32, 1, COUNTER)[0];
                let (count, item) = (self.code.binary_with(BinaryOp::Add, before, 1), self.local_id());
                self.code
                    .emit(Op::Store { address, values: [count].into_iter().collect(), access: COUNTER }, Type::Void);
                self.call(Call::Barrier, &[count, flags, item]);
            }
            (&Op::SubGroupBarrier(flags), _) if self.checks.has(Fault::DataRace) => {
                let item = self.local_id();
                self.call(Call::SubGroupBarrier, &[flags, item]);
            }
            _ => {}
        }
    }

    fn mark(&mut self, value: Value, mark: Mark, operands: &[Value]) {
        match (mark, operands) {
            (Mark::Unset, &[number]) => {
                let name = self.code.as_constant(number).and_then(|number| self.unset_variables.get(number as usize));
                let origin = Origin::Variable { name: name.cloned().unwrap_or_default(), declared: self.code.location };
                let origin = self.origin_byte(origin);
                let unset = (self.code.word(0), self.all_unset(origin, Type::I64));
                self.replace(value, unset);
            }
            (Mark::Decides, &[condition]) => self.require_set(&[self.unwidened(condition)], Purpose::Branch),
            (Mark::Divides, &[is_zero]) => self.report_if(self.unwidened(is_zero), Call::Division, &[is_zero]),
            (Mark::ReadsImage | Mark::WritesImage, &[image, is_outside, x, y, z]) => {
                self.require_set(&[x, y, z], Purpose::Address);
                let operands = [is_outside, self.bounds_of(image)[Field::Object], x, y, z];
                self.report_if(is_outside, Call::Pixel { writes: mark == Mark::WritesImage }, &operands);
            }
            _ => {}
        }
    }

    /// A mark takes its operand as a word.
    fn unwidened(&self, word: Value) -> Value {
        if let Op::Cast(CastOp::ZeroExtend, narrow) = *self.original.op(word) { narrow } else { word }
    }

    pub fn companion_phi(&mut self, original: Value, part: Option<usize>, ty: Type) -> Value {
        let phi = self.code.emit(Op::Phi(Vec::new()), ty);
        self.companions.push((phi, original, part));
        phi
    }

    /// `ends` has the block in which each of the original's now ends.
    fn finish(mut self, ends: &Arena<BlockId, BlockId>) -> (Function, Table) {
        let original = self.original;
        let inputs = |phi| if let Op::Phi(incoming) = original.op(phi) { incoming.as_slice() } else { &[] };
        for phi in original.placed().filter(|&value| !inputs(value).is_empty()) {
            self.code.function.values[phi].op = Op::Phi(inputs(phi).iter().map(|&(from, v)| (ends[from], v)).collect());
        }
        for (companion, phi, part) in std::mem::take(&mut self.companions) {
            let input = |&(from, value): &(BlockId, Value)| match part {
                Some(part) => (ends[from], self.bounds_of(value).part(part).expect("sources have the same parts")),
                None => (ends[from], self.shadow_of(value)),
            };
            self.code.function.values[companion].op = Op::Phi(inputs(phi).iter().map(input).collect());
        }
        let mut function = self.code.function;
        function.for_each_use_mut(|value, _| *value = self.replaced.get(value).copied().unwrap_or(*value));
        passes::remove_dead_code(&mut function);
        (function, Table { objects: self.roots.objects, ..self.table })
    }

    /// Writes both sides of a branch, and merges their results.
    pub fn either(
        &mut self,
        condition: Value,
        yes: impl FnOnce(&mut Self) -> Vec<Value>,
        no: impl FnOnce(&mut Self) -> Vec<Value>,
    ) -> Vec<Value> {
        if let Some(holds) = self.code.as_constant(condition) {
            return if holds != 0 { yes(self) } else { no(self) };
        }
        let [first, second, after] = [(); 3].map(|()| self.code.new_block());
        self.code.leave(Exit::Branch { condition, yes: first, no: second }, first);
        let (yes, first) = (yes(self), self.code.leave(Exit::Jump(after), second));
        let (no, second) = (no(self), self.code.leave(Exit::Jump(after), after));
        let merge = |(yes, no)| self.code.emit(Op::Phi(vec![(first, yes), (second, no)]), self.code.ty(yes));
        yes.into_iter().zip(no).map(merge).collect()
    }

    pub fn local_id(&mut self) -> Value {
        self.code.leaf(Op::Query(Query::LocalLinearId, 0), Type::I64)
    }

    pub fn call(&mut self, call: Call, operands: &[Value]) -> Value {
        let site = self.code.constant(Type::I32, self.table.sites.len() as u64);
        self.table.sites.push(Site { call, location: self.code.location });
        self.code.emit(Op::Host(Service::Tool, [&[site], operands].concat()), Type::I64)
    }

    /// A call that names the work-item.
    pub fn report(&mut self, call: Call, operands: &[Value]) {
        let ids = [0, 1, 2].map(|dimension| self.code.leaf(Op::Query(Query::GlobalId, dimension), Type::I64));
        self.call(call, &[operands, &ids].concat());
    }

    fn report_if(&mut self, trouble: Value, call: Call, operands: &[Value]) {
        let is_faulty = self.code.is_non_zero(trouble);
        let is_faulty = self.code.rarely(is_faulty);
        self.either(is_faulty, |this| (this.report(call, operands), Vec::new()).1, |_| Vec::new());
    }

    pub fn require_set(&mut self, values: &[Value], purpose: Purpose) {
        if let Some(&first) = values.first() {
            let shadow = self.shadow_of_any(values, self.code.ty(first));
            self.require_clear(shadow, purpose);
        }
    }

    pub fn require_clear(&mut self, shadow: Value, purpose: Purpose) {
        self.report_if(shadow, Call::Unset(purpose), &[shadow]);
    }
}
