//! A kernel with a divergent loop and a barrier, to try the debugger on. docs/debugging.md goes through it.

use anyhow::{Result, ensure};
use softwarp_examples::{Code, Gpu};

const ITEMS: usize = 10_000_000;
const GROUP_SIZE: usize = 8;
/// The kernel's numbers repeat after this many.
const PERIOD: usize = 1000;

fn main() -> Result<()> {
    let items = std::env::args().nth(1).map_or(Ok(ITEMS), |items| items.parse())?.next_multiple_of(GROUP_SIZE);
    let gpu = Gpu::open()?;
    let program = gpu.build(Code::OpenClC(include_str!("collatz.cl")))?;
    let totals = gpu.buffer(&vec![0u32; items / GROUP_SIZE])?;
    // SAFETY: there is a total for each group.
    unsafe { gpu.run(&program, "collatz", [items], [GROUP_SIZE], &[&totals])? };

    let successor = |&n: &usize| (n != 1).then(|| if n % 2 == 1 { 3 * n + 1 } else { n / 2 });
    let steps = Vec::from_iter((1..=PERIOD).map(|n| std::iter::successors(Some(n), successor).count() as u32 - 1));
    let expected = steps.chunks(GROUP_SIZE).map(|group| group.iter().sum()).cycle();
    ensure!(
        gpu.read(&totals)?.into_iter().zip(expected).all(|(total, sum): (_, u32)| total == sum),
        "a total is wrong"
    );
    println!("every total is right");
    Ok(())
}
