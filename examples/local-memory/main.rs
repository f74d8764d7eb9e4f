//! A correct program that needs 48 KiB of local memory, which a small GPU does not have.
//!
//! ```sh
//! softwarp run -- local-memory                            # passes
//! softwarp run --device-profile mobile -- local-memory    # is refused, with the reason
//! ```

use anyhow::{Result, ensure};
use softwarp_examples::{Code, Gpu};

const COUNT: u32 = 12288;
const GROUP_SIZE: usize = 128;

const SOURCE: &str = "
#define COUNT 12288
kernel void reverse(global uint *values) {
    local uint copy[COUNT];
    for (int i = get_local_id(0); i < COUNT; i += get_local_size(0)) copy[i] = values[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = get_local_id(0); i < COUNT; i += get_local_size(0)) values[i] = copy[COUNT - 1 - i];
}";

fn main() -> Result<()> {
    let gpu = Gpu::open()?;
    let program = gpu.build(Code::OpenClC(SOURCE))?;
    let values = gpu.buffer(&Vec::from_iter(0..COUNT))?;
    // SAFETY: the buffer has as many values as the kernel reverses.
    unsafe { gpu.run(&program, "reverse", [GROUP_SIZE], [GROUP_SIZE], &[&values])? };
    ensure!(gpu.read(&values)?.into_iter().eq((0..COUNT).rev()), "the values are not reversed");
    println!("reversed {COUNT} values");
    Ok(())
}
