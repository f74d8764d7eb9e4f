//! Runs the same kernels from OpenCL C and from SPIR and SPIR-V files, and checks that all give the same results.
//!
//! ```sh
//! make -C examples/formats
//! softwarp run -- formats examples/formats/*.bc examples/formats/*.spv
//! ```

use anyhow::{Result, ensure};
use softwarp_examples::{Code, Gpu};

const SOURCE: &str = include_str!("kernels.cl");
const KERNELS: [&str; 6] = ["control_flow", "local_memory", "structs", "tables", "vectors", "reals"];
const COUNT: usize = 1024;

fn results(gpu: &Gpu, code: Code) -> Result<Vec<Vec<u32>>> {
    let program = gpu.build(code)?;
    let input = gpu.buffer(&Vec::from_iter((0..COUNT as u32).map(|index| index.wrapping_mul(0x9E37_79B9))))?;
    let run = |kernel| {
        let output = gpu.buffer(&[0u32; COUNT])?;
        // SAFETY: both buffers have a word for each work-item.
        unsafe { gpu.run(&program, kernel, [COUNT], [64], &[&input, &output])? };
        gpu.read(&output)
    };
    KERNELS.into_iter().map(run).collect()
}

fn main() -> Result<()> {
    let gpu = Gpu::open()?;
    let expected = results(&gpu, Code::OpenClC(SOURCE))?;
    let checksum = expected.iter().flatten().fold(0u32, |sum, &word| sum.wrapping_mul(31).wrapping_add(word));
    println!("OpenCL C gives the checksum {checksum:08x}");
    for path in std::env::args().skip(1) {
        let bytes = std::fs::read(&path)?;
        let actual = results(&gpu, if path.ends_with(".spv") { Code::SpirV(&bytes) } else { Code::Spir(&bytes) })?;
        for ((kernel, actual), expected) in KERNELS.iter().zip(actual).zip(&expected) {
            ensure!(actual == *expected, "kernel {kernel} gives other results from {path}");
        }
        println!("{path} agrees");
    }
    Ok(())
}
