//! Runs kernels that take an input and an output buffer, to try the profiler on: profiling FILE GLOBAL LOCAL KERNEL...
//!
//! Sizes are written like `256x256`. Each buffer has 4 MiB, and the input is full of hashes. docs/profiling.md goes
//! through `steps.cl`.

use anyhow::{Context, Result, bail};
use softwarp_examples::{Code, Gpu};

const WORDS: u32 = 1 << 20;

fn sizes(text: &str) -> Result<Vec<usize>> {
    text.split('x').map(|word| word.parse().with_context(|| format!("`{text}` is not a size"))).collect()
}

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [file, global, local, kernels @ ..] = &arguments[..] else {
        bail!("usage: profiling FILE GLOBAL LOCAL KERNEL...")
    };
    let source = std::fs::read_to_string(file).with_context(|| format!("cannot read {file}"))?;
    let gpu = Gpu::open()?;
    let program = gpu.build(Code::OpenClC(&source))?;
    let input = gpu.buffer(&Vec::from_iter((0..WORDS).map(|index| index.wrapping_mul(2654435761) >> 8)))?;
    for kernel in kernels {
        let output = gpu.buffer(&vec![0u32; WORDS as usize])?;
        // SAFETY: the user vouches for the kernel.
        unsafe { gpu.run(&program, kernel, sizes(global)?, sizes(local)?, &[&input, &output])? };
        let checksum = gpu.read(&output)?.into_iter().fold(0u32, |sum, word| sum.wrapping_mul(31).wrapping_add(word));
        println!("{kernel}: the output has the checksum {checksum:08x}");
    }
    Ok(())
}
