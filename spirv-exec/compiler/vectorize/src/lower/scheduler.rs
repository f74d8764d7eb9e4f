//! Runs a group whose lanes may be parted. Each lane has a state: where it is to resume, and what it waits for. In a
//! *sweep*, every tile runs its lanes, those that resume at one block together, until all are done, are at a barrier or
//! get nowhere. A barrier is passed when no live lane is anywhere else, so it counts arrivals from whichever site.

use super::block::Site;
use super::call::serve;
use super::context::Context;
use super::flow::Flow;
use super::frame::Frame;
use super::leaves::{Group, Leaves};
use super::tiles::Tiles;
use super::values::Values;
use crate::analysis::{ends_in_yield, reachable};
use crate::technique::Technique;
use crate::vector::{Builder, Element, Instruction, Label, Opcode, Operand, Slot, Ty};
use softwarp_abi::launch::{Service, WaitAnswer};
use softwarp_ir::analysis::Schedule;
use softwarp_ir::{BlockId, Function, Op, Predicate, Suspension, Type};

/// The low bits of a lane's state; the others are its block. The state of a lane that runs or is done is 0.
#[derive(Clone, Copy)]
enum Status {
    Ready = 1,
    Yielded,
    /// Until no lane of the tile has yielded, or for some sweeps.
    Rejoining,
    /// Until no other lane of the tile can run.
    AtSubGroupBarrier,
    AtBarrier,
}

const STATUS_BITS: u32 = 3;
const STATUS_MASK: i64 = (1 << STATUS_BITS) - 1;
/// Lanes that wait to rejoin go on alone in one sweep of so many.
const REJOIN_SWEEPS: i64 = 16;
/// How often, for each of its lanes, a tile's yielded lanes try again within one sweep.
const ATTEMPTS_PER_LANE: u32 = 4;

fn state(block: BlockId, status: Status) -> i64 {
    i64::from(block.0 << STATUS_BITS) | status as i64
}

/// The states of one tile's lanes.
#[derive(Clone, Copy)]
struct States<'a> {
    b: &'a Builder<'a>,
    pointer: Operand,
    ty: Ty,
}

impl<'a> States<'a> {
    fn of(leaves: &Leaves<'a>) -> Self {
        let Frame { b, kernel, plan, .. } = leaves.frame;
        let offset = kernel.regions.destinations.expect("the plan has room for them");
        Self { b, pointer: leaves.tile_pointer(offset), ty: plan.vector_ty(Type::I32) }
    }

    fn get(self) -> Operand {
        self.b.load(self.ty, self.pointer, 4)
    }

    fn set(self, mask: Operand, states: Operand) {
        self.b.store(self.b.blend(mask, states, self.get()), self.pointer, 4);
    }

    fn having(self, status: Status) -> Operand {
        let b = self.b;
        b.mask_from(b.compare_constant(Predicate::Eq, b.and_constant(self.get(), STATUS_MASK), status as i64))
    }

    /// Whether some lane is suspended, other than at a barrier.
    fn any_pending(self) -> Operand {
        let b = self.b;
        let after_ready = b.add_constant(b.and_constant(self.get(), STATUS_MASK), -(Status::Ready as i64));
        b.any(b.mask_from(b.compare_constant(
            Predicate::Ult,
            after_ready,
            Status::AtBarrier as i64 - Status::Ready as i64,
        )))
    }

    fn wake(self, status: Status) {
        self.set(self.having(status), self.b.add_constant(self.get(), Status::Ready as i64 - status as i64));
    }
}

/// For [`Op::IsParted`].
pub fn is_parted(values: &Values) -> Operand {
    States::of(&values.leaves).any_pending()
}

struct Scheduler<'a> {
    b: &'a Builder<'a>,
    frame: &'a Frame<'a>,
    group: Group,
    tiles: Tiles<'a>,
    sweeps: Slot,
    /// Whether this sweep begins by passing a barrier.
    passes_barrier: Slot,
    /// What this sweep has left behind.
    has_pending: Slot,
    has_arrivals: Slot,
    /// Since other groups last had a turn.
    has_yielded: Slot,
    made_progress: Slot,
    waits: Vec<Wait>,
}

/// A loop that yields.
struct Wait {
    /// Where lanes resume after the yield.
    start: BlockId,
    line: u32,
    /// Where they resume after a barrier or a meeting in the loop, and in no such loop within it.
    stops: Vec<BlockId>,
}

fn find_waits(frame: &Frame) -> Vec<Wait> {
    let (function, order) = (frame.plan.facts.function, frame.plan.facts.order);
    let suspensions = function.blocks.ids().filter(|&block| function.suspension(block).is_some());
    let (yields, others): (Vec<_>, Vec<_>) = suspensions.partition(|&block| ends_in_yield(function, block));
    let start_after = |block: BlockId| function.blocks[block].exit.successors()[0];
    let yield_around = |block| {
        order.enclosing(block).find_map(|id| yields.iter().copied().find(|&it| order.innermost[it] == Some(id)))
    };
    let wait = |&block: &BlockId| Wait {
        start: start_after(block),
        line: frame.line(function.suspension(block).and_then(|value| function.values[value].location)),
        stops: others.iter().copied().filter(|&other| yield_around(other) == Some(block)).map(start_after).collect(),
    };
    yields.iter().map(wait).collect()
}

pub fn lower_scheduled(frame: &Frame, group: Group) {
    let b = frame.b;
    frame.count(Technique::Schedule);
    let [passes_barrier, has_pending, has_arrivals, has_yielded, made_progress] = [(); 5].map(|()| b.slot(Ty::BOOL));
    let (tiles, sweeps, waits) = (Tiles::new(frame, group), b.slot(Ty::I32), find_waits(frame));
    Scheduler {
        b,
        frame,
        group,
        tiles,
        sweeps,
        passes_barrier,
        has_pending,
        has_arrivals,
        has_yielded,
        made_progress,
        waits,
    }
    .run();
}

impl Scheduler<'_> {
    fn run(&self) {
        let b = self.b;
        self.tiles.each(&mut |leaves, masks| {
            let (states, start) = (States::of(&leaves), state(Function::START, Status::Ready));
            b.store(b.blend(masks[0], states.ty.constant(start), states.ty.constant(0)), states.pointer, 4);
        });
        b.set(self.sweeps, Ty::I32.constant(0));
        b.set(self.passes_barrier, Operand::FALSE);

        let [turn, sweep, go_on, wait, done] = [(); 5].map(|()| b.label());
        b.fall_into(turn);
        [self.has_yielded, self.made_progress].into_iter().for_each(|it| b.set(it, Operand::FALSE));
        b.fall_into(sweep);
        b.set(self.sweeps, b.add_constant(b.get(self.sweeps), 1));
        [self.has_pending, self.has_arrivals].into_iter().for_each(|it| b.set(it, Operand::FALSE));
        self.tiles.each(&mut |leaves, _| self.visit(leaves));
        b.set(self.passes_barrier, b.not(b.get(self.has_pending)));
        b.branch(b.or(b.get(self.has_pending), b.get(self.has_arrivals)), go_on, done);

        // Lanes that have yielded may have gone on to a barrier in their loop, and still wait for another group.
        b.start(go_on);
        b.branch(b.get(self.has_yielded), wait, sweep);
        b.start(wait);
        self.let_other_groups_run(turn);
        b.start(done);
    }

    fn raise(&self, flag: Slot, condition: Operand) {
        self.b.set(flag, self.b.or(self.b.get(flag), condition));
    }

    /// The block at which each lane resumes, with one for the whole of a waiting loop: going round that is no progress.
    fn places(&self, states: Operand) -> Operand {
        let (b, ty) = (self.b, self.frame.plan.vector_ty(Type::I32));
        let blocks = b.binary_constant(Opcode::LShr, states, STATUS_BITS);
        let stops = self.waits.iter().flat_map(|wait| wait.stops.iter().map(|stop| (stop, wait.start)));
        stops.fold(blocks, |places, (stop, start)| {
            b.select(b.compare_constant(Predicate::Eq, blocks, stop.0), ty.constant(start.0.into()), places)
        })
    }

    /// One tile's turn in a sweep.
    fn visit(&self, leaves: Leaves) {
        let (b, states) = (self.b, States::of(&leaves));
        let (attempts, last_states) = (b.slot(Ty::I32), b.slot(states.ty));
        b.set(attempts, Ty::I32.constant(0));
        b.set(last_states, states.get());
        states.wake(Status::Yielded);
        b.when(b.get(self.passes_barrier), || states.wake(Status::AtBarrier));
        let is_patient = b.compare_constant(Predicate::Ne, b.and_constant(b.get(self.sweeps), REJOIN_SWEEPS - 1), 0);
        b.unless(is_patient, || states.wake(Status::Rejoining));

        let [look, run, none_ready, some_pending, retry, meet, leave] = [(); 7].map(|()| b.label());
        b.fall_into(look);
        let ready = states.having(Status::Ready);
        b.branch(b.any(ready), run, none_ready);

        b.start(run);
        let next = b.extract(states.get(), b.lowest_bit(b.bits(ready)));
        let lanes = b.mask_from(b.compare(Predicate::Eq, states.get(), b.splat(next, states.ty.lanes)));
        states.set(lanes, states.ty.constant(0));
        self.resume(leaves, b.binary_constant(Opcode::LShr, next, STATUS_BITS), lanes);
        b.jump(look);

        b.start(none_ready);
        let differ = |now, before| b.any(b.mask_from(b.compare(Predicate::Ne, now, before)));
        let has_moved = differ(states.get(), b.get(last_states));
        self.raise(self.made_progress, differ(self.places(states.get()), self.places(b.get(last_states))));
        b.set(last_states, states.get());
        b.branch(states.any_pending(), some_pending, leave);

        b.start(some_pending);
        b.branch(b.any(states.having(Status::Yielded)), retry, meet);

        // A lane that has moved on may have freed another. The limit keeps a busy tile from starving the rest.
        b.start(retry);
        b.set(attempts, b.add_constant(b.get(attempts), 1));
        let may_try = b.compare_constant(Predicate::Ult, b.get(attempts), ATTEMPTS_PER_LANE * states.ty.lanes);
        let again = b.label();
        b.branch(b.and(has_moved, may_try), again, leave);
        b.start(again);
        states.wake(Status::Yielded);
        b.jump(look);

        b.start(meet);
        let is_rejoining = b.any(states.having(Status::Rejoining));
        b.likely(is_rejoining, || states.wake(Status::Rejoining), || states.wake(Status::AtSubGroupBarrier));
        b.jump(look);

        b.start(leave);
        self.raise(self.has_pending, states.any_pending());
        self.raise(self.has_arrivals, b.any(states.having(Status::AtBarrier)));
    }

    /// Runs `lanes` from the block with this number, until each is done or suspended again.
    fn resume(&self, leaves: Leaves, number: Operand, lanes: Operand) {
        let (b, facts, function) = (self.b, self.frame.plan.facts, self.frame.plan.facts.function);
        let starts: Vec<_> = self.frame.kernel.regions.list.iter().map(|region| region.start).collect();
        let is_suspension = |block| function.suspension(block).is_some();
        let schedule = Schedule::new(function, facts.order, &facts.shapes.divergent, &starts, is_suspension);
        let (values, masks) = (Values::new(leaves), [lanes]);
        let flow = Flow::new(&values, &schedule, &masks);
        let enter = || {
            let cases: Vec<_> = starts.iter().map(|start| (start.0, b.label())).collect();
            b.effect(Instruction::Switch { selector: number, cases: cases[1..].to_vec(), otherwise: cases[0].1 });
            for (&start, &(_, label)) in starts.iter().zip(&cases) {
                b.start(label);
                b.scoped(|| facts.liveness.live_in[start].iter().for_each(|&value| Context(&values).restore(value)));
                flow.begin_at(start);
            }
        };
        let predecessors = function.predecessors();
        flow.run(enter, &mut |site, start| self.suspend(site, predecessors[start][0], start, &predecessors));
    }

    /// The active lanes stop at the end of `block`, and are to resume at `start`.
    fn suspend(&self, site: Site, block: BlockId, start: BlockId, predecessors: &Predecessors) {
        let (b, facts, function) = (self.b, site.values.facts, site.values.facts.function);
        // What was made before the lanes last resumed is in memory already.
        let earlier = |block: BlockId| {
            predecessors[block].iter().copied().filter(|&it| function.suspension(it).is_none()).collect()
        };
        let since_resuming = reachable(function, vec![block], earlier);
        for &value in &facts.liveness.live_in[start] {
            if facts.general().homes[value].is_some_and(|home| since_resuming[home]) {
                Context(site.values).save(value, Some(site.masks[0]));
            }
        }
        let status = match *function.op(function.suspension(block).expect("the block ends in one")) {
            Op::Suspend(Suspension::Yield, progress) => {
                self.raise(self.made_progress, b.any(b.and(site.values.vector(progress, 0), site.masks[0])));
                self.raise(self.has_yielded, b.any(site.masks[0]));
                Status::Yielded
            }
            Op::Suspend(Suspension::Rejoin, _) => Status::Rejoining,
            Op::Suspend(Suspension::SubGroup, _) => Status::AtSubGroupBarrier,
            _ => Status::AtBarrier,
        };
        let states = States::of(&site.values.leaves);
        states.set(site.masks[0], states.ty.constant(state(start, status)));
    }

    /// Goes to `go_on` afterwards, unless the host ends the launch.
    fn let_other_groups_run(&self, go_on: Label) {
        let (b, frame) = (self.b, self.frame);
        let Some(first) = self.waits.first() else { return b.jump(go_on) };

        b.release_scratch();
        let progress = b.splat(b.resize_unsigned(b.get(self.made_progress), Element::I64), 1);
        let answer = b.first_lane(serve(
            frame,
            Service::Wait as i64,
            [progress].into_iter(),
            Ty::BOOL.times(1).constant(-1),
            true,
        ));
        let stop = b.label();
        b.branch(b.compare_constant(Predicate::Eq, answer, WaitAnswer::GoOn as i64), go_on, stop);
        b.start(stop);
        b.when(b.compare_constant(Predicate::Eq, answer, WaitAnswer::Report as i64), || {
            self.tiles.each(&mut |leaves, _| self.report(&leaves));
        });
        b.set(frame.cancelled_at, Ty::I32.constant(i64::from(first.line) + 1));
        b.jump(frame.cancelled);
    }

    /// Tells the host which lanes wait in which loop.
    fn report(&self, leaves: &Leaves) {
        let (b, states) = (self.b, States::of(leaves));
        let (words, places) = (states.ty.of(Element::I64), self.places(states.get()));
        let nowhere = words.constant(-1);
        let lines = self.waits.iter().fold(nowhere, |lines, wait| {
            let is_there = b.compare_constant(Predicate::Eq, places, wait.start.0);
            b.select(is_there, words.constant(wait.line.into()), lines)
        });
        let waiting = b.mask_from(b.compare(Predicate::Ne, lines, nowhere));
        let ids = b.linear_vector(leaves.linear_id(0), 1, Element::I64, words.lanes);
        let [x, y, z] = self.group.id.map(|id| b.splat(id, words.lanes));
        serve(self.frame, Service::Waiting as i64, [lines, ids, x, y, z].into_iter(), waiting, true);
    }
}

type Predecessors = softwarp_ir::Arena<BlockId, Vec<BlockId>>;
