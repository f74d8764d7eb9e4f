//! Does what ComputeCpp's runtime did: picks a GPU by `cl_khr_spir`, builds C++ kernels from SPIR with `-x spir`,
//! finds them by their mangled names, and passes them structs by value.
//!
//! ```sh
//! make -C examples/computecpp
//! softwarp run -- computecpp examples/computecpp/kernels-O2.bc
//! ```

use anyhow::{Context, Result, ensure};
use softwarp_examples::{Code, Gpu, Plain};

const ROWS: usize = 24;
const COLUMNS: usize = 96;
const GROUP_SIZE: usize = 256;

#[repr(C)]
#[derive(Clone, Copy, Default)]
struct Range2(u64, u64);
impl Plain for Range2 {}

#[repr(C)]
#[derive(Clone, Copy, Default)]
struct Range1(u64);
impl Plain for Range1 {}

#[repr(C)]
#[derive(Clone, Copy, Default)]
struct Scaling {
    enabled: u8,
    factor: f32,
    offset: i64,
}
impl Plain for Scaling {}

fn main() -> Result<()> {
    let path = std::env::args_os().nth(1).context("usage: computecpp KERNELS.bc")?;
    let gpu = Gpu::open()?;
    ensure!(gpu.extensions()?.split(' ').any(|name| name == "cl_khr_spir"), "the GPU does not take SPIR");
    let program = gpu.build(Code::Spir(&std::fs::read(path)?))?;

    let count = ROWS * COLUMNS;
    let input = Vec::from_iter((0..count).map(|index| index as f32));
    let (matrix, sums) = (gpu.buffer(&input)?, gpu.buffer(&vec![0f32; count / GROUP_SIZE])?);
    let (shape, scaling) = (Range2(ROWS as u64, COLUMNS as u64), Scaling { enabled: 1, factor: 0.5, offset: -3 });
    // SAFETY: there is an element for each work-item, and a sum for each group.
    unsafe {
        gpu.run(&program, "_ZTS11ScaleKernel", [COLUMNS, ROWS], [32, 4], &[&matrix, &shape, &scaling])?;
        gpu.run(&program, "_ZTS12ReduceKernelIfE", [count], [GROUP_SIZE], &[&matrix, &sums, &Range1(count as u64)])?;
    }

    // Halves of small integers add up exactly, in any order.
    let expected = input.chunks(GROUP_SIZE).map(|group| group.iter().map(|x| x * 0.5 - 3.0).sum::<f32>());
    ensure!(gpu.read(&sums)?.into_iter().eq(expected), "the sums are wrong");
    println!("scaled and summed {count} values on {}", gpu.name()?);
    Ok(())
}
