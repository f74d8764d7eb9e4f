//! Takes a tile through the blocks, as the schedule says. Lanes wait at a node by being in its mask.

use crate::asm::{Label, Ty, Val, ins, put};
use crate::widen::atomic::ordering;
use crate::widener::{Carried, Form, Piece, Widener};
use softwarp_abi::launch::Launch;
use softwarp_ir::analysis::{Node, Position, Schedule, Stop, is_rare};
use softwarp_ir::{BlockId, Exit, Op, Order, Value, passes};
use std::mem::offset_of;

/// Writes what the active lanes do at the barrier that ends a block, given the block that follows it.
pub type AtBarrier<'w, 'a> = dyn FnMut(&mut Widener<'a>, BlockId, BlockId) + 'w;

/// One run through a schedule.
struct Route<'r> {
    schedule: &'r Schedule,
    labels: Vec<Label>,
}

impl<'a> Widener<'a> {
    /// Runs the lanes of `masks` from `start` until each has returned or met a barrier.
    pub fn run(
        &mut self,
        schedule: &Schedule,
        start: BlockId,
        masks: &[Val],
        restore: impl FnOnce(&mut Self),
        at_barrier: &mut AtBarrier<'_, 'a>,
    ) {
        let order = self.facts.order;
        let route = Route { schedule, labels: order.nodes.iter().map(|_| self.asm.label()).collect() };
        let [clear, begin] = [(); 2].map(|()| self.asm.label());
        self.cells.clear();
        self.asm.jump(clear);
        self.asm.start(begin);
        self.scoped(restore);
        self.send(order.position[start], masks, false, &route);
        self.asm.jump(route.labels[order.position[start]]);

        for (position, stop) in schedule.stops[..order.end()].iter().enumerate() {
            let Some(stop) = stop else { continue };
            self.asm.start(route.labels[position]);
            self.arrive(position, stop, masks, &route);
            self.scoped(|this| match order.nodes[position] {
                Node::Block(block) => this.block(block, stop, &route, at_barrier),
                Node::Latch(id) => {
                    this.location = this.facts.function.blocks[order.loops[id].header].exit_location;
                    this.poll();
                    this.send(order.loops[id].first, &this.masks.clone(), false, &route);
                    this.asm.jump(route.labels[order.loops[id].first]);
                }
                Node::End => {}
            });
        }

        // Nothing is carried over from the tile before.
        self.asm.start(clear);
        let mut cells: Vec<_> = self.cells.iter().map(|(carried, cell)| (*carried, *cell)).collect();
        cells.sort_by_cached_key(|(_, cell)| cell.address.to_string());
        for (carried, cell) in cells {
            let is_mask = matches!(carried, Carried::Waiting(..));
            self.asm.set(cell, if is_mask { cell.ty.constant(0) } else { cell.ty.undefined() });
        }
        self.asm.jump(begin);
        self.asm.start(route.labels[order.end()]);
    }

    /// Takes up the lanes that wait at a node, and moves on if there are none.
    fn arrive(&mut self, position: Position, stop: &Stop, everyone: &[Val], route: &Route) {
        self.masks = everyone.to_vec();
        if stop.waiting.is_empty() {
            return;
        }
        for row in 0..self.layout.rows {
            let cell = self.cell(Carried::Waiting(position, row));
            self.masks[row as usize] = self.asm.get(cell);
            self.asm.set(cell, cell.ty.constant(0));
        }
        if stop.may_be_idle() {
            let (busy, union) = (self.asm.label(), self.union(&self.masks.clone()));
            let any = self.any(union);
            self.asm.branch(any, busy, route.labels[stop.next(&[])]);
            self.asm.start(busy);
        }
    }

    /// Adds lanes to those that wait at a node.
    fn send(&mut self, target: Position, masks: &[Val], joins: bool, route: &Route) {
        if route.schedule.at(target).waiting.is_empty() {
            return;
        }
        for (row, &mask) in (0..).zip(masks) {
            let cell = self.cell(Carried::Waiting(target, row));
            let earlier = if joins { self.asm.get(cell) } else { cell.ty.constant(0) };
            let all = self.asm.or(earlier, mask);
            self.asm.set(cell, all);
        }
    }

    fn block(&mut self, id: BlockId, stop: &Stop, route: &Route, at_barrier: &mut AtBarrier<'_, 'a>) {
        let (function, order) = (self.facts.function, self.facts.order);
        let block = &function.blocks[id];
        self.parts.clear();
        self.cold = self.facts.rare[id];
        self.in_uniform_loop = order.innermost[id].is_some_and(|id| !self.facts.shapes.divergent_loops[id]);
        for &value in block.body.iter().filter(|&&value| !self.facts.floating[value]) {
            (self.location, self.scratch_used) = (function.values[value].location, 0);
            self.instruction(value);
        }
        let masks = self.masks.clone();
        let go = |this: &mut Self, targets: &[Position]| this.asm.jump(route.labels[stop.next(targets)]);
        match block.exit {
            Exit::Jump(resume) if passes::ends_in_barrier(function, id) => {
                at_barrier(self, id, resume);
                go(self, &[order.end()]);
            }
            Exit::Jump(target) => {
                let destination = self.take_edge(id, target, &masks, stop, route);
                go(self, &[destination]);
            }
            Exit::Branch { condition, yes, no } if self.facts.shapes.divergent[id] => {
                if let Some((outcome, settled)) =
                    self.facts.floating[condition].then(|| self.settled_early(condition)).flatten()
                {
                    let [early, late] = [(); 2].map(|()| self.asm.label());
                    self.asm.branch(settled, early, late);
                    self.asm.start(early);
                    let destination =
                        self.scoped(|this| this.take_edge(id, if outcome { yes } else { no }, &masks, stop, route));
                    go(self, &[destination]);
                    self.asm.start(late);
                }
                let destinations = [(yes, true), (no, false)].map(|(target, wanted)| {
                    let masks = self.split_masks(condition, wanted);
                    self.take_edge(id, target, &masks, stop, route)
                });
                go(self, &destinations);
            }
            Exit::Branch { condition, yes, no } => {
                let (holds, labels) = (self.scalar(condition, 0), [(); 2].map(|()| self.asm.label()));
                if is_rare(function, condition) {
                    let fails = self.asm.not(holds);
                    self.asm.branch_likely(fails, labels[1], labels[0]);
                } else {
                    self.asm.branch(holds, labels[0], labels[1]);
                }
                for (label, target) in labels.into_iter().zip([yes, no]) {
                    self.asm.start(label);
                    let destination = self.scoped(|this| this.take_edge(id, target, &masks, stop, route));
                    go(self, &[destination]);
                }
            }
            Exit::Return(_) | Exit::Unreachable => {
                for (index, &ty) in function.results.iter().enumerate() {
                    let zeros = self.vector_ty(ty).constant(0);
                    let result = block.exit.operands().get(index).map_or(zeros, |&value| self.vector(value, 0));
                    self.merge_into(Carried::Result(index), result, stop.joins_at(order.end()).then_some(masks[0]));
                }
                go(self, &[order.end()]);
            }
        }
        self.cold = false;
    }

    fn split_masks(&mut self, condition: Value, wanted: bool) -> Vec<Val> {
        let rows = 0..self.layout.rows;
        let split = |row| {
            let holds = self.vector(condition, row);
            let side = if wanted { holds } else { self.asm.not(holds) };
            self.asm.and(self.masks[row as usize], side)
        };
        rows.map(split).collect()
    }

    /// Sends lanes along an edge, with their values for the phis there. Gives the node where they now wait.
    fn take_edge(&mut self, from: BlockId, to: BlockId, masks: &[Val], stop: &Stop, route: &Route) -> Position {
        let destination = self.facts.order.destination(from, to);
        let joins = stop.joins_at(destination);
        for (phi, incoming) in self.facts.function.phis(to) {
            let &(_, input) = incoming.iter().find(|(block, _)| *block == from).expect("a phi covers each edge");
            for (_, row, form) in self.pieces(phi).into_iter().filter(|piece| piece.0 == phi) {
                let value = if form == Form::Packed {
                    self.packed_input(phi, from, row)
                } else {
                    self.piece((input, row, form))
                };
                let mask =
                    (joins && matches!(form, Form::Vector | Form::Packed)).then(|| self.row_mask(masks, phi, row));
                self.merge_into(Carried::Incoming((phi, row, form)), value, mask);
            }
        }
        self.send(destination, masks, joins, route);
        destination
    }

    fn row_mask(&mut self, masks: &[Val], value: Value, row: u32) -> Val {
        if self.shape(value).rows { masks[row as usize] } else { self.union(masks) }
    }

    /// With a mask, the other lanes keep what the cell had.
    pub fn merge_into(&mut self, carried: Carried, mut value: Val, mask: Option<Val>) -> Val {
        let cell = self.cell(carried);
        if let Some(mask) = mask {
            let (old, mask) = (self.asm.get(cell), self.repeat_lanes(mask, cell.ty.lanes / mask.ty.lanes));
            value = self.blend(mask, value, old);
        }
        self.asm.set(cell, value);
        value
    }

    fn instruction(&mut self, value: Value) {
        let whole = match *self.facts.function.op(value) {
            _ if self.facts.packs.leader(value) == Some(value) => return self.pack_instruction(value),
            _ if self.facts.packs.leader(value).is_some() => return,
            Op::Phi(_) => return self.phi(value),
            Op::Keep(kept) => return self.keep(value, kept),
            Op::Part(tuple, index) => {
                return self
                    .rows_of(value)
                    .for_each(|row| self.define_row(value, row, self.parts[&(tuple, row)][index as usize]));
            }
            Op::Load { address, count, access } => return self.load(value, address, count, access),
            Op::Store { address, ref values, access } => return self.store(value, address, values, access),
            Op::Atomic { op, address, value: operand, access } => {
                return self.atomic(value, op, address, operand, access);
            }
            Op::CompareExchange { address, expected, value: new, access } => {
                return self.compare_exchange(value, address, [expected, new], access);
            }
            Op::Call(callee, ref arguments) => return self.call(value, callee, arguments),
            Op::Fence(Order::Relaxed) | Op::Barrier(_) | Op::SubGroupBarrier(_) | Op::Declare(..) => return,
            Op::Fence(order) => return put!(self.asm, "fence {}", ordering(order, "acq_rel")),
            Op::Host(service, ref operands) => self.host(service, operands),
            Op::Ballot(condition) => self.ballot(condition),
            Op::Rarely(condition) => self.rarely(condition),
            Op::Shuffle { value, lane } => self.shuffle(value, lane),
            Op::Combine(kind, op, operand) => self.combine(kind, op, operand),
            _ => {
                return self.pieces(value).into_iter().for_each(|piece| {
                    let result = self.compute(piece);
                    self.define(piece, result);
                });
            }
        };
        self.define_whole(value, whole);
    }

    fn phi(&mut self, phi: Value) {
        for piece in self.pieces(phi) {
            let value = self.take_incoming(piece);
            self.define(piece, value);
        }
    }

    pub fn take_incoming(&mut self, piece: Piece) -> Val {
        let cell = self.cell(Carried::Incoming(piece));
        let value = self.asm.get(cell);
        self.asm.set(cell, cell.ty.undefined());
        value
    }

    fn keep(&mut self, keep: Value, kept: Value) {
        for piece @ (_, row, form) in self.pieces(keep) {
            let value = self.piece((kept, row, form));
            let mask = self.facts.shapes.keeps_departed(keep).then(|| self.masks[row as usize]);
            let value = self.merge_into(Carried::Value(piece), value, mask);
            self.define(piece, value);
        }
    }

    /// Leaves if the launch was cancelled.
    pub fn poll(&mut self) {
        if self.unit.options.interruptible {
            let flag = self.asm.field(Ty::PTR, self.frame.launch, offset_of!(Launch, cancel));
            let cancel = ins!(self.asm, Ty::I32, "load volatile i32, {flag}");
            let (go_on, label) = (self.asm.compare("eq", cancel, Ty::I32.constant(0)), self.asm.label());
            self.asm.set(self.cancelled.1, Ty::I32.constant(i64::from(self.line(self.location)) + 1));
            self.asm.branch_likely(go_on, label, self.cancelled.0);
            self.asm.start(label);
        }
    }
}
