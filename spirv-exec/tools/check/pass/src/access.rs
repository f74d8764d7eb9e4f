//! Rewrites one access: checks it, tells the host of it, and carries shadows through memory.

use crate::bounds::Bounds;
use crate::code::integer_like;
use crate::rewrite::Rewriter;
use crate::{Call, Field, Home, Origin, Purpose, Touch, Use, Uses};
use softwarp_abi::tool::Fault;
use softwarp_ir::*;

/// One access of the original kernel.
#[derive(Clone, Copy)]
struct Subject {
    value: Value,
    address: Value,
    access: Access,
    element: Type,
    touch: Touch,
    bounds: Bounds,
}

impl Rewriter<'_> {
    /// Gives each element that the access reads, with its shadow.
    pub fn access(&mut self, value: Value, kind: Use) -> Vec<(Value, Value)> {
        let subject = self.describe(value, kind);
        let Subject { address, access, element, touch, .. } = subject;
        self.require_set(&[address], Purpose::Address);
        if self.roots.is_global(address, access) {
            self.require_set(&self.original.op(value).operands()[1..], Purpose::GlobalMemory);
        }
        let unset = self.record(&subject);
        let orders = |this: &Self, order| kind.is_atomic() && (this.all_atomics_order || has_order(access, order));
        if kind.writes() && orders(self, Order::Release) {
            self.synchronize(Call::Release);
        }
        let results = self.guarded(&subject);
        if kind.reads() && orders(self, Order::Acquire) {
            self.synchronize(Call::Acquire);
        }
        let (elements, twins) = results.split_at(results.len().min(touch.count as usize));
        let shadow = |(index, &loaded)| {
            let shadow = match (twins.get(index), unset) {
                _ if self.may_be_padding(&subject) => None,
                (Some(&twin), _) => Some(twin),
                (None, unset) => unset.map(|bits| self.shadow_from_host(address, bits, index, element)),
            };
            (loaded, shadow.unwrap_or_else(|| self.code.constant(integer_like(element), 0)))
        };
        let read: Vec<_> = elements.iter().enumerate().map(shadow).collect();
        if kind == Use::AtomicUpdate && self.roots.is_global(address, access) {
            self.require_clear(read[0].1, Purpose::GlobalMemory);
        }
        read
    }

    fn describe(&mut self, value: Value, kind: Use) -> Subject {
        let op = self.original.op(value);
        let (address, access) = op.access().expect("it has a use");
        let (element, count) = match *op {
            Op::Load { count, .. } => (self.original.ty(value), count),
            Op::Store { ref values, .. } => (self.original.ty(values[0]), values.len() as u32),
            _ => (self.original.ty(value), 1),
        };
        let provenance = &self.roots.of[address];
        for &id in &provenance.objects {
            let object = &mut self.roots.objects[id];
            object.uses.extend([kind]);
            object.alignment = object.alignment.max(access.align.into());
        }
        self.table.loose_uses.extend(provenance.is_loose.then_some(kind));
        let touch = Touch { kind, element_bytes: element.bytes(), count, alignment: access.align };
        Subject { value, address, access, element, touch, bounds: self.bounds_of(address) }
    }

    /// Which bytes of a struct in shared memory are padding is not known.
    fn may_be_padding(&self, subject: &Subject) -> bool {
        self.original.values[subject.value].flags.contains(Flags::COPY) && subject.bounds.twin.is_none()
    }

    fn shadow_from_host(&mut self, address: Value, bits: Value, index: usize, element: Type) -> Value {
        let origin = self.origin_byte(self.roots.of[address].only().map_or(Origin::Unknown, Origin::Object));
        let bit = self.code.binary_with(BinaryOp::And, bits, 1 << index);
        let (is_unset, unset) = (self.code.is_non_zero(bit), self.all_unset(origin, element));
        let set = self.code.constant(integer_like(element), 0);
        self.code.select(is_unset, unset, set)
    }

    /// Tells the host of an access to shared memory, if it wants to know. Gives its answer.
    fn record(&mut self, &Subject { value, address, access, touch, bounds, .. }: &Subject) -> Option<Value> {
        let is_wanted = match self.roots.is_local(address, access) {
            true => self.racing.contains(&value),
            false => self.checks.shadows_memory() && self.roots.may_be_shared(address),
        };
        if !is_wanted {
            return None;
        }
        let object = self.roots.of[address].only();
        let watched =
            self.code.binary_with(BinaryOp::And, bounds[Field::Watched], Uses::from_iter([touch.kind]).0.into());
        let is_watched = self.code.is_non_zero(watched);
        let tell = |this: &mut Self| {
            let mut operands = vec![bounds[Field::Offset], this.local_id()];
            operands.extend(object.is_none().then_some(bounds[Field::Object]));
            for &written in this.original.op(value).operands()[1..].iter().filter(|_| touch.kind == Use::Write) {
                operands.push(this.code.convert(written, integer_like(this.code.ty(written))));
            }
            let answer = this.call(Call::Record { touch, object }, &operands);
            vec![this.code.convert(answer, Type::I32)]
        };
        let answer = self.either(is_watched, tell, |this| vec![this.code.constant(Type::I32, 0)])[0];
        self.checks.has(Fault::Uninitialized).then_some(answer)
    }

    fn synchronize(&mut self, call: Call) {
        if self.checks.has(Fault::DataRace) {
            self.table.synchronizes = true;
            let item = self.local_id();
            self.call(call, &[item]);
        }
    }

    /// Performs the access where it stays inside its object. The copy for faulty tiles leaves the usual one as fast as
    /// it was, and keeps uniform values uniform.
    fn guarded(&mut self, subject: &Subject) -> Vec<Value> {
        let Subject { address, touch, bounds, .. } = *subject;
        let provenance = self.roots.of[address].clone();
        let object = provenance.only().map(|id| &self.roots.objects[id]);
        let is_inside = object.is_some_and(|object| {
            let last = object.size as i64 - touch.bytes() as i64;
            let is_forbidden = touch.kind.writes() && object.home == Home::Constant;
            object.home == Home::Scratch || (!is_forbidden && self.ranges.is_within(address, last))
        });
        let mut is_faulty = self.code.constant(Type::Bool, 0);
        if !is_inside {
            let limits = [(touch.kind.reads(), Field::Readable), (touch.kind.writes(), Field::Writable)];
            let limits = limits.into_iter().filter(|(applies, _)| *applies).map(|(_, field)| bounds[field]);
            let limit = limits.reduce(|a, b| self.code.binary(BinaryOp::UMin, a, b)).expect("it reads or writes");
            let is_beyond = self.is_beyond(subject, limit);
            is_faulty = self.code.rarely(is_beyond);
        }
        if self.checks.has(Fault::Misaligned) && provenance.zero_bits < touch.alignment.ilog2() {
            let offset = self.code.convert(bounds[Field::Offset], Type::I64);
            let low = self.code.convert(offset, Type::I32);
            let excess = self.code.binary_with(BinaryOp::And, low, (touch.alignment - 1).into());
            let is_misaligned = self.code.is_non_zero(excess);
            let is_misaligned = self.code.rarely(is_misaligned);
            is_faulty = self.code.binary(BinaryOp::Or, is_faulty, is_misaligned);
        }
        let carefully = |this: &mut Self| {
            this.report(Call::Judge(touch), &[bounds[Field::Offset], bounds[Field::Object]]);
            let is_outside = this.is_beyond(subject, bounds[Field::Size]);
            let [inside, after] = [(); 2].map(|()| this.code.new_block());
            let skipped = this.code.leave(Exit::Branch { condition: is_outside, yes: after, no: inside }, inside);
            let results = this.perform(subject);
            let performed = this.code.leave(Exit::Jump(after), after);
            let or_zero = |result| {
                let ty = this.code.ty(result);
                let zero = this.code.constant(ty, 0);
                this.code.emit(Op::Phi(vec![(skipped, zero), (performed, result)]), ty)
            };
            results.into_iter().map(or_zero).collect()
        };
        self.either(is_faulty, carefully, |this| this.perform(subject))
    }

    /// Whether the access ends more than `limit` bytes into its object, or starts before it.
    fn is_beyond(&mut self, subject: &Subject, limit: Value) -> Value {
        let starts = self.code.binary_with(BinaryOp::USubSat, limit, subject.touch.bytes() - 1);
        let starts = self.code.convert(starts, Type::Ptr);
        self.code.compare(Predicate::Uge, subject.bounds[Field::Offset], starts)
    }

    /// Gives the elements that were read, and then their shadows if those are in memory too.
    fn perform(&mut self, &Subject { value, address, access, element, touch, bounds }: &Subject) -> Vec<Value> {
        let op = self.original.op(value);
        let mut results = match *op {
            Op::Load { count, .. } => self.code.load(address, element, count, access),
            _ => {
                let copy = self.code.emit(op.clone(), self.original.ty(value));
                Vec::from_iter((!matches!(op, Op::Store { .. })).then_some(copy))
            }
        };
        let twin = match bounds.twin {
            None if self.table.shadows_local && self.roots.is_local(address, access) => {
                self.code.emit(Op::Offset { base: address, index: self.to_local_shadow, scale: 1 }, Type::Ptr)
            }
            None => return results,
            Some(twin) => twin,
        };
        let space = if bounds.twin.is_some() { Space::Private } else { Space::Local };
        let access = Access { space, volatile: false, order: None, ..access };
        if !results.is_empty() {
            results.extend(self.code.load(twin, integer_like(element), touch.count, access));
        }
        if !touch.kind.reads() {
            let values = op.operands()[1..].iter().map(|&written| self.shadow_of(written)).collect();
            self.code.emit(Op::Store { address: twin, values, access }, Type::Void);
        }
        results
    }
}

fn has_order(access: Access, wanted: Order) -> bool {
    access.order.is_some_and(|order| order == wanted || matches!(order, Order::AcquireRelease | Order::Sequential))
}
