//! Moves the values that pass between a function's blocks into variables, so that its jumps can be changed freely.
//! LLVM moves them back into registers afterwards.

use rustc_hash::{FxHashMap, FxHashSet};
use softwarp_llvm::{Block, Builder, Opcode, Type, Value};

/// Adds a variable to the entry block.
pub fn add_variable<'m>(function: Value<'m>, ty: Type<'m>) -> Value<'m> {
    Builder::at_start(function).alloca(ty, ty.alignment())
}

pub fn read<'m>(builder: &Builder<'m>, variable: Value<'m>) -> Value<'m> {
    builder.load(variable.allocated_type(), variable, variable.alignment())
}

pub fn write<'m>(builder: &Builder<'m>, variable: Value<'m>, value: Value<'m>) {
    builder.store(value, variable, variable.alignment());
}

/// Whether a variable is only ever read and written whole, so that nothing else knows its address.
pub fn is_register(variable: Value) -> bool {
    let ty = variable.allocated_type();
    variable.users().into_iter().all(|user| match user.opcode() {
        Some(Opcode::LLVMLoad) => user.ty() == ty,
        Some(Opcode::LLVMStore) => user.operand(0) != variable && user.operand(0).ty() == ty,
        _ => false,
    })
}

/// Each predecessor writes a phi's variable just before it jumps, and only the phi's block reads that, so phis that
/// use one another keep their old values. Gives the new variables.
pub fn remove_phis(function: Value<'_>) -> Vec<Value<'_>> {
    let mut added = Vec::new();
    for phi in Vec::from_iter(function.instructions().filter(|value| value.is(Opcode::LLVMPHI))) {
        let variable = add_variable(function, phi.ty());
        for (from, value) in phi.incoming() {
            write(&Builder::at_end(from), variable, value);
        }
        let first = phi.block().instructions().find(|value| !value.is(Opcode::LLVMPHI)).expect("a block has an end");
        phi.replace_and_erase(read(&Builder::before(first), variable));
        added.push(variable);
    }
    added
}

/// For a function without phis. What its entry block computes stays as it is. Gives the new variables.
pub fn demote_values(function: Value<'_>) -> Vec<Value<'_>> {
    let mut added = Vec::new();
    for value in Vec::from_iter(function.blocks().skip(1).flat_map(Block::instructions)) {
        let outside = Vec::from_iter(value.users().into_iter().filter(|user| user.block() != value.block()));
        if !outside.is_empty() {
            let variable = add_variable(function, value.ty());
            write(&Builder::after(value), variable, value);
            replace_at_each_use(value, &outside, |builder| read(builder, variable));
            added.push(variable);
        }
    }
    added
}

/// Gives each user what `make` computes just before it.
pub fn replace_at_each_use<'m>(value: Value<'m>, users: &[Value<'m>], make: impl Fn(&Builder<'m>) -> Value<'m>) {
    for &user in users {
        for (index, _) in user.operands().into_iter().enumerate().filter(|&(_, operand)| operand == value) {
            user.set_operand(index, make(&Builder::before(user)));
        }
    }
}

/// For each block, the registers that may be read, from its start on, before they are written.
pub fn live_registers<'m>(function: Value<'m>, registers: &[Value<'m>]) -> FxHashMap<Block<'m>, Vec<Value<'m>>> {
    let mut predecessors = FxHashMap::<Block, Vec<Block>>::default();
    let (mut read_first, mut written_first) = (FxHashMap::<Value, Vec<Block>>::default(), FxHashSet::default());
    for block in function.blocks() {
        block.terminator().successors().into_iter().for_each(|next| predecessors.entry(next).or_default().push(block));
        let mut touched = FxHashSet::default();
        for access in block.instructions() {
            match access.opcode() {
                Some(Opcode::LLVMLoad) if touched.insert(access.operand(0)) => {
                    read_first.entry(access.operand(0)).or_default().push(block);
                }
                Some(Opcode::LLVMStore) if touched.insert(access.operand(1)) => {
                    written_first.insert((access.operand(1), block));
                }
                _ => {}
            }
        }
    }
    let mut live = FxHashMap::<Block, Vec<Value>>::default();
    for &register in registers {
        let mut pending = read_first.remove(&register).unwrap_or_default();
        let mut seen = FxHashSet::from_iter(pending.iter().copied());
        while let Some(block) = pending.pop() {
            live.entry(block).or_default().push(register);
            let earlier = predecessors.get(&block).into_iter().flatten().copied();
            pending.extend(earlier.filter(|&from| !written_first.contains(&(register, from)) && seen.insert(from)));
        }
    }
    live
}
