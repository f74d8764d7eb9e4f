//! Clang assigns to `p->x` by loading the vector, changing it and storing all of it. That undoes what another
//! work-item writes to `p->y` meanwhile, and it is slow. This stores only the components that change.

use crate::llvm::{Builder, Layout, Opcode, Space, Value};

pub fn narrow_stores(layout: Layout, function: Value) {
    // The last vector that was loaded in this block, if nothing has been written since.
    let mut loaded = None;
    for instruction in function.instructions() {
        match instruction.opcode() {
            Some(Opcode::LLVMLoad) if instruction.ty().lanes().is_some() => loaded = Some(instruction),
            Some(Opcode::LLVMStore) => {
                if let Some(load) = loaded.take() {
                    narrow(layout, load, instruction);
                }
            }
            Some(Opcode::LLVMBr | Opcode::LLVMSwitch | Opcode::LLVMRet | Opcode::LLVMUnreachable) => loaded = None,
            _ if instruction.may_write() => loaded = None,
            _ => {}
        }
    }
}

fn narrow(layout: Layout, load: Value, store: Value) {
    let (value, address) = (store.operand(0), store.operand(1));
    let applies = address == load.operand(0) && value.ty() == load.ty() && address.ty().space() != Some(Space::PRIVATE);
    if !applies || !load.is_plain_access() || !store.is_plain_access() {
        return;
    }
    let (lanes, element_size) = (value.ty().lanes().unwrap_or(0), layout.size(value.ty().element()));
    let sources: Vec<_> = (0..lanes).map(|lane| source(value, lane)).collect();
    let is_kept = |lane: u32| sources[lane as usize] == Some((load, lane));
    if !(0..lanes).any(is_kept) || element_size * u64::from(lanes) > layout.size(value.ty()) {
        return;
    }
    let builder = Builder::before(store);
    for lane in (0..lanes).filter(|&lane| !is_kept(lane) && sources[lane as usize].is_some()) {
        let target = builder.offset(address, element_size * u64::from(lane));
        builder.store(builder.extract(value, lane), target, store.alignment().min(element_size as u32));
    }
    store.erase();
}

/// The vector and the lane that a lane was copied from, or `None` if it is undefined.
fn source(mut vector: Value, mut lane: u32) -> Option<(Value, u32)> {
    // Unreachable code may use its own result.
    const MOST_STEPS: usize = 32;
    for _ in 0..MOST_STEPS {
        match vector.opcode() {
            Some(Opcode::LLVMInsertElement) if vector.operand(2).integer().is_some_and(|at| at != lane.into()) => {
                vector = vector.operand(0);
            }
            Some(Opcode::LLVMShuffleVector) => {
                let (index, width) = (vector.shuffle_source(lane)?, vector.operand(0).ty().lanes()?);
                (vector, lane) = (vector.operand(index / width), index % width);
            }
            _ => break,
        }
    }
    (!vector.is_undefined()).then_some((vector, lane))
}
