//! Finds the loops of a reducible function and puts its blocks in a line: topological apart from back edges, with
//! each loop's blocks together and followed by one latch that stands for all its back edges.

use crate::{Arena, BlockId, Function};

/// An index into [`BlockOrder::nodes`].
pub type Position = usize;
/// An index into [`BlockOrder::loops`].
pub type LoopId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Node {
    Block(BlockId),
    /// Where work-items wait for the next round of a loop.
    Latch(LoopId),
    /// Where work-items go when they return.
    End,
}

#[derive(Clone, Debug)]
pub struct Loop {
    pub header: BlockId,
    pub parent: Option<LoopId>,
    /// 1 for an outermost loop.
    pub depth: u32,
    pub first: Position,
    pub latch: Position,
}

impl Loop {
    pub fn contains(&self, position: Position) -> bool {
        (self.first..=self.latch).contains(&position)
    }
}

pub struct BlockOrder {
    pub nodes: Vec<Node>,
    pub loops: Vec<Loop>,
    pub position: Arena<BlockId, Position>,
    pub innermost: Arena<BlockId, Option<LoopId>>,
}

impl BlockOrder {
    /// Every block must be reachable.
    pub fn new(function: &Function) -> Self {
        let sorted = reverse_postorder(function);
        let blocks = &function.blocks;
        let mut order = Self { nodes: vec![], loops: vec![], position: blocks.table(0), innermost: blocks.table(None) };
        order.find_loops(function, &sorted);

        // The last list holds what is in no loop. A loop is listed in its parent by its header.
        let outside = order.loops.len();
        let mut members = vec![Vec::new(); outside + 1];
        for &block in &sorted {
            let home = order.innermost[block];
            if let Some(headed) = home.filter(|&id| order.loops[id].header == block) {
                members[order.loops[headed].parent.unwrap_or(outside)].push(Node::Latch(headed));
            }
            members[home.unwrap_or(outside)].push(Node::Block(block));
        }
        order.place(&members, outside, 1);
        order.nodes.push(Node::End);
        order
    }

    fn find_loops(&mut self, function: &Function, sorted: &[BlockId]) {
        let predecessors = function.predecessors();
        let mut rank = function.blocks.table(0);
        sorted.iter().enumerate().for_each(|(index, &block)| rank[block] = index);
        for &header in sorted.iter().rev() {
            let mut work: Vec<_> = predecessors[header].iter().copied().filter(|&p| rank[p] >= rank[header]).collect();
            if work.is_empty() {
                continue;
            }
            let id = self.loops.len();
            self.loops.push(Loop { header, parent: None, depth: 0, first: 0, latch: 0 });
            self.innermost[header] = Some(id);
            while let Some(block) = work.pop() {
                match self.enclosing(block).last() {
                    None => {
                        self.innermost[block] = Some(id);
                        work.extend(&predecessors[block]);
                    }
                    Some(inner) if inner != id => {
                        self.loops[inner].parent = Some(id);
                        work.extend(&predecessors[self.loops[inner].header]);
                    }
                    Some(_) => {}
                }
            }
        }
    }

    fn place(&mut self, members: &[Vec<Node>], list: usize, depth: u32) {
        for &node in &members[list] {
            match node {
                Node::Block(block) => self.position[block] = self.nodes.len(),
                Node::Latch(id) => {
                    self.loops[id].first = self.nodes.len();
                    self.loops[id].depth = depth;
                    self.place(members, id, depth + 1);
                    self.loops[id].latch = self.nodes.len();
                }
                Node::End => {}
            }
            self.nodes.push(node);
        }
    }

    pub fn end(&self) -> Position {
        self.nodes.len() - 1
    }

    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = BlockId> {
        self.nodes.iter().filter_map(|node| if let Node::Block(block) = node { Some(*block) } else { None })
    }

    /// The loops around a block, from the inside out.
    pub fn enclosing(&self, block: BlockId) -> impl Iterator<Item = LoopId> {
        std::iter::successors(self.innermost[block], |&id| self.loops[id].parent)
    }

    /// The loops that are around `from` and not around `to`.
    pub fn loops_left(&self, from: BlockId, to: BlockId) -> impl Iterator<Item = LoopId> {
        self.enclosing(from).take_while(move |&id| !self.loops[id].contains(self.position[to]))
    }

    pub fn depth(&self, block: BlockId) -> u32 {
        self.innermost[block].map_or(0, |id| self.loops[id].depth)
    }

    /// Where work-items that take an edge wait: at its target, or for a back edge at the latch.
    pub fn destination(&self, from: BlockId, to: BlockId) -> Position {
        match self.innermost[to] {
            Some(id) if self.position[to] <= self.position[from] => self.loops[id].latch,
            _ => self.position[to],
        }
    }
}

fn reverse_postorder(function: &Function) -> Vec<BlockId> {
    let mut seen = function.blocks.table(false);
    let mut sorted = Vec::new();
    let mut path = vec![(Function::START, function.blocks[Function::START].exit.successors())];
    while let Some((block, successors)) = path.last_mut() {
        match successors.pop() {
            Some(next) if !std::mem::replace(&mut seen[next], true) => {
                path.push((next, function.blocks[next].exit.successors()));
            }
            Some(_) => {}
            None => {
                sorted.push(*block);
                path.pop();
            }
        }
    }
    sorted.reverse();
    sorted
}
