//! Clang assigns to `p->x` by loading the vector, changing it and storing all of it. That undoes what another
//! work-item writes to `p->y` meanwhile, and it is slow. This stores only the components that change.
//!
//! Leaving out the others is legal because this work-item wrote nothing between its load and its store, so they
//! would get the value that they have.

use softwarp_llvm::{Builder, Opcode, Value, address_space};

pub fn narrow_stores(function: Value) {
    for block in function.blocks() {
        // The last vector that was loaded, if nothing has been written since.
        let mut loaded = None;
        for instruction in block.instructions() {
            match instruction.opcode() {
                Some(Opcode::LLVMLoad) if instruction.ty().is_vector() => loaded = Some(instruction),
                Some(Opcode::LLVMStore) => {
                    if let Some(load) = loaded.take().filter(|&load| writes_back(instruction, load)) {
                        narrow(load, instruction);
                    }
                }
                _ if instruction.may_write() => loaded = None,
                _ => {}
            }
        }
    }
}

/// Whether a store puts a vector of whole bytes where the load found one, in memory that others can see.
fn writes_back(store: Value, load: Value) -> bool {
    let (ty, address) = (store.operand(0).ty(), store.operand(1));
    let is_same_place = address == load.operand(0) && ty == load.ty();
    let is_shared = address.ty().space() != Some(address_space::PRIVATE);
    let has_whole_bytes = ty.scalar().size() * u64::from(ty.components()) <= ty.size();
    is_same_place && is_shared && has_whole_bytes && load.is_plain_access() && store.is_plain_access()
}

fn narrow(load: Value, store: Value) {
    let (vector, address) = (store.operand(0), store.operand(1));
    let origins = Vec::from_iter((0..vector.ty().components()).map(|index| (index, origin(vector, index))));
    let is_kept = |&(index, origin): &(u32, _)| origin == Some((load, index));
    if !origins.iter().any(is_kept) {
        return;
    }
    let (builder, size) = (Builder::before(store), vector.ty().scalar().size());
    for &(index, _) in origins.iter().filter(|component| component.1.is_some() && !is_kept(component)) {
        let target = builder.offset(address, size * u64::from(index));
        let alignment = store.alignment().min(1 << size.trailing_zeros());
        builder.store(builder.extract(vector, index), target, alignment);
    }
    store.erase();
}

/// The vector and the index that a component was copied from, or `None` if it is undefined.
fn origin(mut vector: Value<'_>, mut index: u32) -> Option<(Value<'_>, u32)> {
    // Unreachable code may use its own result.
    const MOST_STEPS: usize = 32;
    for _ in 0..MOST_STEPS {
        match vector.opcode() {
            Some(Opcode::LLVMInsertElement) if vector.operand(2).integer().is_some_and(|at| at != index.into()) => {
                vector = vector.operand(0);
            }
            Some(Opcode::LLVMShuffleVector) => {
                let (chosen, length) = (vector.shuffle_mask()[index as usize]?, vector.operand(0).ty().components());
                (vector, index) = (vector.operand((chosen / length) as usize), chosen % length);
            }
            _ => break,
        }
    }
    (!vector.is_undefined()).then_some((vector, index))
}
