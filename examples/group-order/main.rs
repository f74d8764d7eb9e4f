//! A program with a hidden fault: it counts on work-groups running in order, as they do on one CPU thread.
//!
//! ```sh
//! softwarp run --threads 1 -- group-order    # passes
//! softwarp run --shuffle 1 -- group-order    # fails, as it may on a GPU
//! ```

use anyhow::{Result, ensure};
use softwarp_examples::{Code, Gpu};

const GROUPS: usize = 64;
const GROUP_SIZE: usize = 16;

const SOURCE: &str = "
kernel void running_totals(global const uint *values, global uint *totals) {
    if (get_local_id(0) != 0) return;
    size_t group = get_group_id(0), size = get_local_size(0);
    uint total = group == 0 ? 0 : totals[group - 1]; // Nothing says that the group before has run.
    for (size_t i = 0; i < size; i++) total += values[group * size + i];
    totals[group] = total;
}";

fn main() -> Result<()> {
    let gpu = Gpu::open()?;
    let program = gpu.build(Code::OpenClC(SOURCE))?;
    let (values, totals) = (gpu.buffer(&[1u32; GROUPS * GROUP_SIZE])?, gpu.buffer(&[0u32; GROUPS])?);
    // SAFETY: there is a value for each work-item, and a total for each group.
    unsafe { gpu.run(&program, "running_totals", [GROUPS * GROUP_SIZE], [GROUP_SIZE], &[&values, &totals])? };
    let total = gpu.read(&totals)?[GROUPS - 1] as usize;
    ensure!(total == GROUPS * GROUP_SIZE, "the total is {total}, not {}", GROUPS * GROUP_SIZE);
    println!("the total is {total}");
    Ok(())
}
