//! Reorders long runs of arithmetic that consist of many independent chains, as wide vector types make them. A few
//! chains at a time fit the registers and still hide each other's latency; all at once would spill.
//!
//! Legal because arithmetic has no effects, chains share no result, and each keeps its own order.

use rustc_hash::FxHashMap;
use softwarp_ir::{Function, Value};

/// Shorter chains end before a spill matters.
const LONG_CHAIN: usize = 8;
/// What a chain is assumed to keep in registers: its value, and one operand.
const REGISTERS_PER_CHAIN: usize = 2;
/// Two units with a latency of four cycles need this many chains, which is worth the last free register.
const BUSY_CHAINS: usize = 8;

pub fn batch_chains(function: &mut Function, registers: usize) -> bool {
    let most = (registers / REGISTERS_PER_CHAIN).saturating_sub(1).max(BUSY_CHAINS);
    let mut changed = false;
    for block in function.blocks.ids() {
        let mut body = std::mem::take(&mut function.blocks[block].body);
        let is_arithmetic = |value: &Value| function.op(*value).is_arithmetic();
        for run in body.chunk_by_mut(|a, b| is_arithmetic(a) && is_arithmetic(b)).filter(|run| run.len() > registers) {
            changed |= batch(function, run, most);
        }
        function.blocks[block].body = body;
    }
    changed
}

fn batch(function: &Function, run: &mut [Value], most: usize) -> bool {
    let chain_of = chains(function, run);
    let mut lengths = vec![0; run.len()];
    chain_of.iter().for_each(|&chain| lengths[chain] += 1);
    let long: Vec<_> = (0..run.len()).filter(|&chain| lengths[chain] >= LONG_CHAIN).collect();
    if long.len() > most {
        let batches = long.len().div_ceil(most);
        let batch_of = |chain| long.binary_search(chain).map_or(batches, |rank| rank * batches / long.len());
        let keys: FxHashMap<_, _> = run.iter().copied().zip(chain_of.iter().map(batch_of)).collect();
        run.sort_by_key(|value| keys[value]);
    }
    long.len() > most
}

/// For each instruction, the index of the first that it is connected with by operands.
fn chains(function: &Function, run: &[Value]) -> Vec<usize> {
    let index_of: FxHashMap<_, _> = run.iter().copied().zip(0..).collect();
    let mut parent: Vec<usize> = (0..run.len()).collect();
    fn root(parent: &mut [usize], mut index: usize) -> usize {
        while parent[index] != index {
            parent[index] = parent[parent[index]];
            index = parent[index];
        }
        index
    }
    for (index, &value) in run.iter().enumerate() {
        for operand in function.op(value).operands().iter().filter_map(|operand| index_of.get(operand)) {
            let (a, b) = (root(&mut parent, index), root(&mut parent, *operand));
            parent[a.max(b)] = a.min(b);
        }
    }
    (0..run.len()).map(|index| root(&mut parent, index)).collect()
}
