//! The accuracy and special values of the maths built-ins and conversions, with and without fused multiply-add.

mod conversions;
mod format;
mod functions;
mod reference;
mod table;

use crate::support::*;

/// The inputs of each evaluation.
const ITEMS: usize = 4096;

/// OpenCL C that sets `ulong out` from `ulong4 in`.
struct Evaluation {
    statements: String,
    inputs: Vec<[u64; 4]>,
}

/// Gives the results of each evaluation. One kernel holds them all, which builds faster than a kernel for each.
fn evaluate(evaluations: &[Evaluation], options: &str) -> Vec<Vec<u64>> {
    let blocks = evaluations.iter().enumerate().map(|(index, Evaluation { statements, .. })| {
        let at = format!("{} + get_global_id(0)", index * ITEMS);
        format!("{{ ulong4 in = inputs[{at}]; ulong out; {statements} outputs[{at}] = out; }}\n")
    });
    let source = format!(
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
         kernel void k(global const ulong4 *inputs, global ulong *outputs) {{ {} }}",
        blocks.collect::<String>()
    );
    let cl = Session::new();
    let inputs: Vec<_> = evaluations.iter().flat_map(|evaluation| evaluation.inputs.iter().copied()).collect();
    let outputs = cl.buffer(&vec![0u64; inputs.len()]);
    let kernel = cl.kernel(&source, &format!("-cl-std=CL3.0 {options}"));
    cl.launch(&kernel, &[ITEMS], None, &[&cl.buffer(&inputs), &outputs]);
    cl.read(&outputs).chunks(ITEMS).map(<[u64]>::to_vec).collect()
}

/// Runs a check on this processor, and on the instruction set that has neither FMA nor half conversions.
fn on_each_instruction_set(check: impl Fn()) {
    if cfg!(target_arch = "x86_64") {
        in_own_process(&[("SOFTWARP_ISA", "sse42")], &check);
    }
    check();
}
