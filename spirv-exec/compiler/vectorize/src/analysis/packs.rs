//! Finds the components of short vectors, such as a `float4`, that get the same operations all the way from their
//! loads to their stores. Such a *pack* can stay in the order of memory, which saves taking it apart and putting it
//! together. After Larsen and Amarasinghe, "Exploiting Superword Level Parallelism" (2000).

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use softwarp_ir::analysis::{BlockOrder, Lanes, Shapes};
use softwarp_ir::{Arena, BlockId, Flags, Function, Op, Space, Value};

const MAX_BYTES: u32 = 64;
/// How much more often a loop is assumed to run than what surrounds it.
const TRIPS: i64 = 8;
/// The shuffles for each register: of a transposition, and of moving components about within their work-item.
const TRANSPOSITION: i64 = 2;
const SWIZZLE: i64 = 1;

/// One value for each component.
pub type Tuple = SmallVec<[Value; 4]>;

/// Nothing but packs and packed stores uses a member, so none is ever needed on its own.
#[derive(Default)]
pub struct Packs {
    /// By the *leader*, which is the member that comes last in their block.
    members: FxHashMap<Value, Tuple>,
    leaders: FxHashMap<Value, Value>,
    /// Loads and stores.
    accesses: FxHashSet<Value>,
}

impl Packs {
    /// `rematerialized` values are computed wherever they are used, and so cannot be members.
    pub fn new(
        function: &Function,
        order: &BlockOrder,
        shapes: &Shapes,
        rematerialized: &dyn Fn(Value) -> bool,
    ) -> Self {
        let stores: Vec<_> = function.placed().filter(|&value| is_short_vector(function, value, shapes)).collect();
        if !stores.iter().any(|&value| matches!(function.op(value), Op::Store { .. })) {
            return Self::default();
        }
        let mut places = function.values.table(None);
        for (id, block) in function.blocks.iter() {
            block.body.iter().enumerate().for_each(|(index, &value)| places[value] = Some((id, index)));
        }
        let mut search = Search { function, shapes, rematerialized, places, packs: Self::default() };
        for store in stores {
            if let Op::Store { values, .. } = function.op(store) {
                search.packs.accesses.insert(store);
                search.grow(values.clone());
            }
        }
        while search.dissolve_open_packs() {}
        if search.gain(order) > 0 { search.packs } else { Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    pub fn leader(&self, value: Value) -> Option<Value> {
        self.leaders.get(&value).copied()
    }

    pub fn members(&self, leader: Value) -> &Tuple {
        &self.members[&leader]
    }

    /// Whether a load or a store moves a pack.
    pub fn is_packed_access(&self, access: Value) -> bool {
        self.accesses.contains(&access)
    }

    /// The leader of the one pack that holds all of these values, in any order, and is of their number.
    pub fn source(&self, tuple: &[Value]) -> Option<Value> {
        let leader = self.leader(tuple[0]).filter(|&leader| self.members(leader).len() == tuple.len())?;
        tuple.iter().all(|&value| self.leader(value) == Some(leader)).then_some(leader)
    }
}

/// Whether this is an access that could move a pack.
fn is_short_vector(function: &Function, value: Value, shapes: &Shapes) -> bool {
    let (ty, count) = function.accessed(value);
    function.op(value).access().is_some_and(|(address, access)| {
        let is_plain = !access.is_shared() && access.space != Space::Private;
        let has_the_size = count > 1 && count.is_power_of_two() && ty.bytes() * count <= MAX_BYTES;
        is_plain && has_the_size && shapes.values[address].lanes != Lanes::Uniform
    })
}

/// The tuples that an instruction takes for all of `members`; for phis, in the order of the first one's edges.
pub fn operand_tuples(function: &Function, members: &[Value]) -> Vec<Tuple> {
    match function.op(members[0]) {
        Op::Part(..) => Vec::new(),
        Op::Phi(edges) => edges.iter().map(|&(from, _)| incoming_tuple(function, members, from)).collect(),
        op => {
            let tuple = |index| members.iter().map(|&member| function.op(member).operands()[index]).collect();
            (0..op.operands().len()).map(tuple).collect()
        }
    }
}

/// What some phis of one block get from one predecessor.
pub fn incoming_tuple(function: &Function, phis: &[Value], from: BlockId) -> Tuple {
    let input = |&phi: &Value| match function.op(phi) {
        Op::Phi(edges) => edges.iter().find(|edge| edge.0 == from).map(|edge| edge.1),
        _ => None,
    };
    phis.iter().map(|phi| input(phi).expect("a phi covers each edge")).collect()
}

struct Search<'a> {
    function: &'a Function,
    shapes: &'a Shapes,
    rematerialized: &'a dyn Fn(Value) -> bool,
    /// The block, and the index in it.
    places: Arena<Value, Option<(BlockId, usize)>>,
    packs: Packs,
}

impl Search<'_> {
    fn grow(&mut self, seed: Tuple) {
        let mut work = vec![seed];
        while let Some(mut tuple) = work.pop() {
            // A load's components are a pack in their own order, whatever order they are used in.
            if let Op::Part(..) = self.function.op(tuple[0]) {
                tuple.sort_by_key(|&part| if let Op::Part(_, index) = self.function.op(part) { *index } else { 0 });
            }
            if !(0..tuple.len()).all(|index| self.fits(&tuple, index)) {
                continue;
            }
            let leader = *tuple.iter().max_by_key(|&&member| self.places[member]).expect("a tuple has members");
            if let Op::Part(load, _) = *self.function.op(leader) {
                self.packs.accesses.insert(load);
            }
            work.extend(operand_tuples(self.function, &tuple));
            self.packs.leaders.extend(tuple.iter().map(|&member| (member, leader)));
            self.packs.members.insert(leader, tuple);
        }
    }

    /// Whether one value of a tuple is free, and does what the first does.
    fn fits(&self, tuple: &[Value], index: usize) -> bool {
        let (function, first, value) = (self.function, tuple[0], tuple[index]);
        let outline = |value: Value| {
            let flags = [Flags::APPROXIMATE, Flags::NO_NANS].map(|flag| function.values[value].flags.contains(flag));
            let inputs: SmallVec<[_; 4]> = function.op(value).operands().iter().map(|&v| function.ty(v)).collect();
            (self.places[value].map(|place| place.0), function.ty(value), self.shapes.values[value], flags, inputs)
        };
        let is_alike = match (function.op(first), function.op(value)) {
            (Op::Unary(a, _), Op::Unary(b, _)) => a == b,
            (Op::Binary(a, ..), Op::Binary(b, ..)) => a == b,
            (Op::Ternary(a, ..), Op::Ternary(b, ..)) => a == b,
            (Op::Compare(a, ..), Op::Compare(b, ..)) => a == b,
            (Op::Cast(a, _), Op::Cast(b, _)) => a == b,
            (Op::Select(..), Op::Select(..)) | (Op::Phi(_), Op::Phi(_)) => true,
            (Op::Keep(_), Op::Keep(_)) => self.shapes.keeps_departed(first) == self.shapes.keeps_departed(value),
            (&Op::Part(a, _), &Op::Part(b, part)) => {
                let is_whole = matches!(*function.op(a), Op::Load { count, .. } if count as usize == tuple.len());
                a == b && part as usize == index && is_whole && is_short_vector(function, a, self.shapes)
            }
            _ => false,
        };
        let is_free =
            self.packs.leader(value).is_none() && !tuple[..index].contains(&value) && !(self.rematerialized)(value);
        is_alike && is_free && self.shapes.values[value].lanes == Lanes::Varying && outline(first) == outline(value)
    }

    /// Each packed instruction, by its leader, or packed store, with the tuples that it takes.
    fn consumers(&self) -> impl Iterator<Item = (Value, Vec<Tuple>)> {
        let packs =
            self.packs.members.iter().map(|(&leader, members)| (leader, operand_tuples(self.function, members)));
        packs.chain(self.packs.accesses.iter().filter_map(|&access| match self.function.op(access) {
            Op::Store { values, .. } => Some((access, vec![values.clone()])),
            _ => None,
        }))
    }

    /// Gives up the packs of which a member is needed on its own, or before the leader. Says whether anything changed.
    fn dissolve_open_packs(&mut self) -> bool {
        let (function, packs) = (self.function, &self.packs);
        let mut alone: Vec<_> = function.blocks.values().flat_map(|block| block.exit.operands()).copied().collect();
        for value in function.placed().filter(|&value| packs.leader(value).is_none()) {
            match *function.op(value) {
                Op::Store { address, .. } if packs.is_packed_access(value) => alone.push(address),
                // A second part with the same index.
                Op::Part(load, _) if packs.is_packed_access(load) => {
                    alone.extend(packs.members.keys().filter(|&&leader| function.op(leader).operands().contains(&load)))
                }
                ref op => alone.extend(op.operands()),
            }
        }
        let mut idle_stores = Vec::new();
        for (user, tuples) in self.consumers() {
            let is_ready = |source: &Value| {
                let [made, used] = [*source, user].map(|value| self.places[value].expect("it is in a block"));
                made.0 != used.0 || made.1 < used.1 || matches!(function.op(user), Op::Phi(_))
            };
            for tuple in tuples.into_iter().filter(|tuple| packs.source(tuple).filter(is_ready).is_none()) {
                alone.extend(tuple);
                idle_stores.extend(packs.is_packed_access(user).then_some(user));
            }
        }
        let before = self.packs.members.len() + self.packs.accesses.len();
        self.packs.accesses.retain(|access| !idle_stores.contains(access));
        for value in alone {
            let members = self.packs.leader(value).and_then(|leader| self.packs.members.remove(&leader));
            for member in members.into_iter().flatten() {
                self.packs.leaders.remove(&member);
                if let Op::Part(load, _) = function.op(member) {
                    self.packs.accesses.remove(load);
                }
            }
        }
        self.packs.members.len() + self.packs.accesses.len() < before
    }

    /// The shuffles that packing saves, less those that it adds.
    fn gain(&self, order: &BlockOrder) -> i64 {
        let block = |value: Value| self.places[value].expect("it is in a block").0;
        let weight = |block| TRIPS.pow(order.depth(block).min(4));
        let saved: i64 = self.packs.accesses.iter().map(|&access| TRANSPOSITION * weight(block(access))).sum();
        let mut gathered = FxHashSet::default();
        for (user, tuples) in self.consumers() {
            let first = self.packs.members.get(&user).map_or(user, |members| members[0]);
            let place = |index: usize| match self.function.op(first) {
                Op::Phi(edges) => edges[index].0,
                _ => block(user),
            };
            gathered.extend(tuples.into_iter().enumerate().map(|(index, tuple)| (place(index), tuple)));
        }
        let shuffles = |tuple: &Tuple| match self.packs.source(tuple) {
            Some(leader) if self.packs.members(leader) == tuple => 0,
            _ if tuple.iter().all(|&value| self.shapes.values[value].lanes == Lanes::Uniform) => 0,
            None if tuple.iter().any(|&value| value != tuple[0]) => TRANSPOSITION,
            _ => SWIZZLE,
        };
        // Unpacked, narrow integers are taken out of their words by shifts, which are cheaper.
        let resizes = |leader: &&Value| match *self.function.op(**leader) {
            Op::Cast(_, input) => (self.function.ty(input).bytes() < 4) != (self.function.ty(**leader).bytes() < 4),
            _ => false,
        };
        let resized: i64 =
            self.packs.members.keys().filter(resizes).map(|&cast| TRANSPOSITION * weight(block(cast))).sum();
        saved - resized - gathered.iter().map(|(block, tuple)| weight(*block) * shuffles(tuple)).sum::<i64>()
    }
}
