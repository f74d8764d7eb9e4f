//! Writes the code that counts. Nearly all of it is the same in every lane, so it runs once for the warp.

use crate::survey::Marks;
use crate::{BANK_ROW_BYTES, BlockWord, Call, GROUP_SHIFT, Operation, Site, TRACE_SHIFT, Table};
use softwarp_abi::launch::Service;
use softwarp_ir::BinaryOp::*;
use softwarp_ir::*;

/// Like local memory, the words belong to one thread, and inactive lanes may read them.
const OWN: Access = Access { space: Space::Local, align: 4, volatile: false, order: None };

/// What every function knows of its warp. All but the entry get `answer` and `lane` as further arguments.
#[derive(Clone, Copy)]
struct Warp {
    /// To [`Call::Enter`].
    answer: Value,
    lane: Value,
    words: Value,
    /// 0 unless the warp is traced.
    trace: Value,
}

pub fn insert(function: &mut Function, is_entry: bool, marks: &Marks, table: &Table) {
    let mut known = None;
    for id in function.blocks.ids() {
        let Block { body, exit, exit_location } = std::mem::take(&mut function.blocks[id]);
        let (phis, rest) = body.split_at(body.partition_point(|&value| matches!(function.op(value), Op::Phi(_))));
        function.blocks[id].body = phis.to_vec();
        // A time limit names a loop by the exit of its header.
        function.blocks[id].exit_location = exit_location;
        let mut code = Code { function, block: id };
        let warp = *known.get_or_insert_with(|| code.enter(is_entry));
        let index = marks.first_block + id.index();
        code.count_block(warp, index, table);
        for &value in rest {
            if let Some(&site) = marks.sites.get(&value) {
                code.count_access(warp, value, site, table);
            }
            if let Op::Call(_, arguments) = &mut code.function.values[value].op {
                arguments.extend([warp.answer, warp.lane]);
            }
            code.function.blocks[code.block].body.push(value);
        }
        if let (Exit::Branch { condition, .. }, true) = (&exit, marks.may_diverge[id]) {
            code.count_divergence(warp, *condition, table.blocks[index].first_word);
        }
        let last = code.block;
        exit.successors().into_iter().for_each(|successor| function.rename_predecessor(successor, id, last));
        (function.blocks[last].exit, function.blocks[last].exit_location) = (exit, exit_location);
    }
}

/// Adds instructions to the end of a block.
struct Code<'a> {
    function: &'a mut Function,
    block: BlockId,
}

impl Code<'_> {
    fn enter(&mut self, is_entry: bool) -> Warp {
        let (answers, lane) = match is_entry {
            true => {
                let key = self.warp_key();
                (self.call(Call::Enter, key), self.query(Query::SubGroupLocalId, 0))
            }
            false => (self.new_parameter("answer"), self.new_parameter("lane")),
        };
        let answer = self.in_first_lane(answers);
        let address = self.with(And, answer, (1 << TRACE_SHIFT) - 1);
        let words = self.put(Op::Cast(CastOp::Bits, address), Type::Ptr);
        Warp { answer, lane, words, trace: self.with(LShr, answer, TRACE_SHIFT.into()) }
    }

    fn warp_key(&mut self) -> Value {
        let mut group = self.query(Query::GroupId, 2);
        for dimension in [1, 0] {
            let [count, id] = [Query::NumGroups, Query::GroupId].map(|query| self.query(query, dimension));
            let before = self.binary(Mul, group, count);
            group = self.binary(Add, before, id);
        }
        let (group, index) = (self.with(Shl, group, GROUP_SHIFT.into()), self.query(Query::SubGroupId, 0));
        self.binary(Add, group, index)
    }

    fn count_block(&mut self, warp: Warp, index: usize, table: &Table) {
        let (first_word, active) = (table.blocks[index].first_word, self.active());
        let (one, lanes) = (self.number(1), self.put(Op::Unary(UnaryOp::PopCount, active), Type::I64));
        for (word, amount) in [(BlockWord::Warps, one), (BlockWord::Lanes, lanes)] {
            let counter = self.word(warp, first_word + word as usize);
            self.increase(counter, amount);
        }
        self.either(warp.trace, |code| _ = code.call(Call::Step(index), warp.trace), |_| {});
    }

    fn count_divergence(&mut self, warp: Warp, condition: Value, first_word: usize) {
        let (taken, active, zero) = (self.ballot(condition), self.active(), self.number(0));
        let [some, not_all] = [zero, active].map(|other| self.compare(Predicate::Ne, taken, other));
        let both = self.binary(And, some, not_all);
        let amount = self.put(Op::Cast(CastOp::ZeroExtend, both), Type::I64);
        let counter = self.word(warp, first_word + BlockWord::Divergences as usize);
        self.increase(counter, amount);
    }

    fn count_access(&mut self, warp: Warp, access: Value, index: usize, table: &Table) {
        let (site, (pointer, _)) = (&table.sites[index], self.function.op(access).access().expect("a site is one"));
        let ask_host = |code: &mut Self| _ = code.call(Call::Access(index), pointer);
        if site.memory.is_none() {
            return ask_host(self);
        }
        let mut address = self.put(Op::Cast(CastOp::Bits, pointer), Type::I64);
        if site.is_narrow() {
            address = self.put(Op::Cast(CastOp::Truncate, address), Type::I32);
        }
        let recognize = |code: &mut Self| code.recognize(warp, address, site, table.warp, ask_host);
        if !site.is_narrow() || site.operation == Operation::Atomic {
            return recognize(self);
        }
        // Lanes within one row of banks cannot conflict. Traced warps go on all the same, to leave an example.
        let first = self.in_first_lane(address);
        let differing = self.binary(Xor, address, first);
        let row = self.function.constant(Type::I32, BANK_ROW_BYTES);
        let is_outside = self.compare(Predicate::Uge, differing, row);
        let outside = self.ballot(is_outside);
        let wanted = self.binary(Or, outside, warp.trace);
        self.either(wanted, recognize, |_| {});
    }

    /// Counts the shift if the addresses are the site's last pattern, shifted.
    fn recognize(&mut self, warp: Warp, address: Value, site: &Site, lanes: u32, otherwise: impl FnOnce(&mut Self)) {
        let (ty, pattern) = (self.function.ty(address), self.word(warp, site.first_word));
        let own = self.put(Op::Offset { base: pattern, index: warp.lane, scale: ty.bytes().into() }, Type::Ptr);
        let known = self.load(own, ty);
        let shifts = self.binary(Sub, address, known);
        let shift = self.in_first_lane(shifts);
        let differs = self.compare(Predicate::Ne, shifts, shift);
        let (moved, active, mask) = (self.ballot(differs), self.active(), self.word(warp, site.mask_word(lanes)));
        let known_active = self.load(mask, Type::I64);
        let toggled = self.binary(Xor, active, known_active);
        let changed = self.binary(Or, moved, toggled);
        self.either(changed, otherwise, |code| {
            let words = site.shift_words(lanes);
            let grains = code.with(LShr, shift, site.grain.ilog2().into());
            let index = code.with(And, grains, words.len() as u64 - 1);
            let base = code.word(warp, words.start);
            let (counter, one) = (code.put(Op::Offset { base, index, scale: 8 }, Type::Ptr), code.number(1));
            code.increase(counter, one);
        });
    }

    /// Branches on a number that all lanes share.
    fn either(&mut self, number: Value, not_zero: impl FnOnce(&mut Self), zero: impl FnOnce(&mut Self)) {
        let nothing = self.number(0);
        let condition = self.compare(Predicate::Ne, number, nothing);
        let [yes, no, after] = [(); 3].map(|()| self.function.blocks.push(Block::default()));
        self.end_block(Exit::Branch { condition, yes, no }, yes);
        not_zero(self);
        self.end_block(Exit::Jump(after), no);
        zero(self);
        self.end_block(Exit::Jump(after), after);
    }

    fn end_block(&mut self, exit: Exit, next: BlockId) {
        self.function.blocks[std::mem::replace(&mut self.block, next)].exit = exit;
    }

    fn put(&mut self, op: Op, ty: Type) -> Value {
        let value = self.function.add(op, ty);
        self.function.blocks[self.block].body.push(value);
        value
    }

    fn number(&mut self, number: u64) -> Value {
        self.function.constant(Type::I64, number)
    }

    fn query(&mut self, query: Query, dimension: u8) -> Value {
        self.function.add(Op::Query(query, dimension), Type::I64)
    }

    fn new_parameter(&mut self, name: &str) -> Value {
        self.function.parameters.push(Parameter { name: name.into(), ty: Type::I64, space: Space::Generic });
        self.function.add(Op::Parameter(self.function.parameters.len() as u32 - 1), Type::I64)
    }

    fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        self.put(Op::Binary(op, a, b), self.function.ty(a))
    }

    fn with(&mut self, op: BinaryOp, a: Value, constant: u64) -> Value {
        let b = self.function.constant(self.function.ty(a), constant);
        self.binary(op, a, b)
    }

    fn compare(&mut self, predicate: Predicate, a: Value, b: Value) -> Value {
        self.put(Op::Compare(predicate, a, b), Type::Bool)
    }

    fn ballot(&mut self, condition: Value) -> Value {
        self.put(Op::Ballot(condition), Type::I64)
    }

    fn active(&mut self) -> Value {
        let truth = self.function.constant(Type::Bool, 1);
        self.ballot(truth)
    }

    fn in_first_lane(&mut self, value: Value) -> Value {
        let active = self.active();
        let first = self.put(Op::Unary(UnaryOp::TrailingZeros, active), Type::I64);
        let lane = self.put(Op::Cast(CastOp::Truncate, first), Type::I32);
        self.put(Op::Shuffle { value, lane }, self.function.ty(value))
    }

    fn call(&mut self, call: Call, operand: Value) -> Value {
        let site = self.function.constant(Type::I32, call.number().into());
        self.put(Op::Host(Service::Tool, vec![site, operand]), Type::I64)
    }

    fn word(&mut self, warp: Warp, index: usize) -> Value {
        let index = self.number(index as u64);
        self.put(Op::Offset { base: warp.words, index, scale: 8 }, Type::Ptr)
    }

    fn load(&mut self, address: Value, ty: Type) -> Value {
        self.put(Op::Load { address, count: 1, access: OWN }, ty)
    }

    fn increase(&mut self, address: Value, amount: Value) {
        let old = self.load(address, Type::I64);
        let new = self.binary(Add, old, amount);
        self.put(Op::Store { address, values: [new].into_iter().collect(), access: OWN }, Type::Void);
    }
}
