//! Lifts LLVM assembly and runs it in the interpreter.

mod folding;
mod kernels;

use softwarp_interpreter::{Launch, NoServices, Program, Sandbox};
use softwarp_ir::{Kernel, Space};
use softwarp_lift::LiftError;
use softwarp_llvm::{Context, Module};

fn parse<'c>(context: &'c Context, text: &str) -> Module<'c> {
    let text =
        format!("target datalayout = \"e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256\"\n{text}");
    let module = Module::from_assembly(context, text).unwrap_or_else(|error| panic!("{error}"));
    module.verify().unwrap_or_else(|error| panic!("{error}"));
    module
}

fn lift(text: &str) -> Result<Kernel, LiftError> {
    softwarp_lift::lift(&parse(&Context::default(), text), "k")
}

/// Runs one work-item on a buffer, which is the first argument, and gives the buffer back.
fn run(kernel: &Kernel, bytes: Vec<u8>, more: &[u64]) -> Vec<u8> {
    let mut memory = Sandbox::default();
    let buffer = memory.allocate(Space::Global, bytes);
    let program = Program::new(kernel, Launch::task([&[buffer], more].concat()));
    program.unwrap_or_else(|error| panic!("{error}")).run(&mut memory, &mut NoServices).unwrap();
    memory.bytes(buffer).unwrap().to_vec()
}
