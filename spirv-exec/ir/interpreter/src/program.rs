//! A kernel with its launch, and the order in which a sub-group visits blocks.

use crate::{Fault, Group, Host, Memory, Residents};
use softwarp_ir::*;
use std::collections::BTreeSet;
use std::ops::Range;

/// Unused dimensions have size 1 and offset 0.
#[derive(Clone, Debug)]
pub struct Launch {
    pub work_dim: u32,
    pub global_offset: [u64; 3],
    pub global_size: [u64; 3],
    /// The last group of a dimension is smaller where this does not divide the global size.
    pub local_size: [u64; 3],
    /// From 1 to 64.
    pub sub_group_size: u32,
    /// One word for each argument.
    pub arguments: Vec<u64>,
    /// Whether `MulAdd` rounds once.
    pub fused: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WorkItem {
    pub global_id: [u64; 3],
    pub local_id: [u64; 3],
    pub group_id: [u64; 3],
    pub local_linear_id: u64,
}

/// The points of a box, with dimension 0 running fastest.
fn points([x, y, z]: [u64; 3]) -> impl Iterator<Item = [u64; 3]> {
    (0..x * y * z).map(move |index| [index % x, index / x % y, index / x / y])
}

impl Launch {
    /// A single work-item.
    pub fn task(arguments: Vec<u64>) -> Self {
        let (global_offset, global_size, local_size) = ([0; 3], [1; 3], [1; 3]);
        Self { work_dim: 1, global_offset, global_size, local_size, sub_group_size: 1, arguments, fused: false }
    }

    pub fn num_groups(&self) -> [u64; 3] {
        [0, 1, 2].map(|d| self.global_size[d].div_ceil(self.local_size[d]))
    }

    pub fn groups(&self) -> impl Iterator<Item = [u64; 3]> + use<> {
        points(self.num_groups())
    }

    fn group_size(&self, group_id: [u64; 3]) -> [u64; 3] {
        [0, 1, 2].map(|d| self.local_size[d].min(self.global_size[d].saturating_sub(group_id[d] * self.local_size[d])))
    }

    /// In the order of their linear local ids.
    pub fn items(&self, group_id: [u64; 3]) -> impl Iterator<Item = WorkItem> {
        points(self.group_size(group_id)).zip(0..).map(move |(local_id, local_linear_id)| WorkItem {
            global_id: [0, 1, 2].map(|d| self.global_offset[d] + group_id[d] * self.local_size[d] + local_id[d]),
            local_id,
            group_id,
            local_linear_id,
        })
    }

    pub(crate) fn query(&self, query: Query, dimension: usize, item: &WorkItem) -> u64 {
        match query {
            Query::GlobalId => item.global_id[dimension],
            Query::LocalId => item.local_id[dimension],
            Query::GroupId => item.group_id[dimension],
            Query::GlobalSize => self.global_size[dimension],
            Query::LocalSize => self.group_size(item.group_id)[dimension],
            Query::EnqueuedLocalSize => self.local_size[dimension],
            Query::NumGroups => self.num_groups()[dimension],
            Query::GlobalOffset => self.global_offset[dimension],
            Query::WorkDim => self.work_dim.into(),
            Query::LocalLinearId => item.local_linear_id,
            Query::SubGroupId => item.local_linear_id / u64::from(self.sub_group_size),
            Query::SubGroupLocalId => item.local_linear_id % u64::from(self.sub_group_size),
        }
    }
}

pub struct Program<'k> {
    pub kernel: &'k Kernel,
    pub launch: Launch,
    pub(crate) tables: Arena<FunctionId, Tables>,
}

impl<'k> Program<'k> {
    pub fn new(kernel: &'k Kernel, launch: Launch) -> Result<Self, VerifyError> {
        verify(kernel)?;
        if launch.arguments.len() != kernel.entry().parameters.len() {
            return Err(VerifyError("the launch has another number of arguments".into()));
        }
        if launch.local_size.contains(&0) || !(1..=u64::BITS).contains(&launch.sub_group_size) {
            return Err(VerifyError("the launch has an impossible size of group or sub-group".into()));
        }
        Ok(Self { kernel, launch, tables: kernel.functions.values().map(Tables::new).collect() })
    }

    /// Runs every work-group. They start in order, and any number can be resident.
    pub fn run(&self, memory: &mut dyn Memory, host: &mut dyn Host) -> Result<(), Fault> {
        let (mut unstarted, mut residents) = (self.launch.groups().peekable(), Residents::default());
        loop {
            let resident = residents.take_next(unstarted.peek().is_some());
            let start = || Some(Group::new(self, unstarted.next()?, residents.take_slot(), memory));
            let Some(mut group) = resident.or_else(start) else { return Ok(()) };
            let (slot, pause) = (group.slot(), group.run(memory, host)?);
            residents.put_back(group, slot, pause);
        }
    }
}

/// A sub-group always goes on with the work-items whose turn is least. Turns follow the edges, and a loop's blocks
/// come together, before its next round. So work-items meet again at the first block that they all reach.
pub(crate) struct Tables {
    /// The turns of work-items that enter a block by a forward edge, and by a back edge.
    turns: Arena<BlockId, [usize; 2]>,
    /// A load has a register for each element, and a call one for each result.
    pub registers: Arena<Value, Range<usize>>,
    pub register_count: usize,
    /// Those in use.
    pub leaves: BTreeSet<Value>,
}

impl Tables {
    fn new(function: &Function) -> Self {
        let mut sizes = function.values.table(1);
        let mut leaves = BTreeSet::from_iter(function.blocks.values().flat_map(|block| block.exit.operands()).copied());
        for op in function.placed().map(|value| function.op(value)) {
            leaves.extend(op.operands());
            if let Op::Part(whole, index) = *op {
                sizes[whole] = sizes[whole].max(index as usize + 1);
            }
        }
        leaves.retain(|&value| function.op(value).is_leaf());
        let mut register_count = 0;
        let allot = |size: &usize| {
            register_count += size;
            register_count - size..register_count
        };
        let registers = sizes.values().map(allot).collect();
        Self { turns: turns(function), registers, register_count, leaves }
    }

    pub fn turn_at(&self, block: BlockId) -> usize {
        self.turns[block][0]
    }

    pub fn turn_after(&self, from: BlockId, to: BlockId) -> usize {
        self.turns[to][usize::from(self.turn_at(to) <= self.turn_at(from))]
    }
}

/// Sorts the blocks by the ranks of the headers around them, from the outside in, and then by their own.
fn turns(function: &Function) -> Arena<BlockId, [usize; 2]> {
    let (order, predecessors) = (reverse_postorder(function), function.predecessors());
    let mut rank = function.blocks.table(0);
    order.iter().enumerate().for_each(|(index, &block)| rank[block] = index);
    let mut keys = function.blocks.table(Vec::new());
    for &block in &order {
        keys[block].push(rank[block]);
        let mut body: Vec<_> = predecessors[block].iter().copied().filter(|&from| rank[from] >= rank[block]).collect();
        while let Some(member) = body.pop() {
            if keys[member].last() != Some(&rank[block]) {
                keys[member].push(rank[block]);
                body.extend(&predecessors[member]);
            }
        }
    }
    let stops =
        keys.iter().flat_map(|(block, key)| [(key.clone(), block, 0), ([key, &[usize::MAX][..]].concat(), block, 1)]);
    let mut stops: Vec<_> = stops.collect();
    stops.sort();
    let mut turns = function.blocks.table([0; 2]);
    stops.into_iter().enumerate().for_each(|(turn, (_, block, edge))| turns[block][edge] = turn);
    turns
}

fn reverse_postorder(function: &Function) -> Vec<BlockId> {
    let (mut seen, mut order, mut path) = (function.blocks.table(false), Vec::new(), vec![Function::START]);
    while let Some(&block) = path.last() {
        seen[block] = true;
        match function.blocks[block].exit.successors().into_iter().rfind(|&next| !seen[next]) {
            Some(next) => path.push(next),
            None => order.extend(path.pop()),
        }
    }
    order.reverse();
    order
}
