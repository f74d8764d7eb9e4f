//! Draws a fractal from a SPIR module and from a SPIR-V module, checks both, and writes the picture.

use anyhow::{Context, Result, bail, ensure};
use softwarp_examples::{Code, Gpu};
use std::fs;
use std::time::Instant;

const PIXELS: [usize; 2] = [1280, 720];
const SAMPLES: [usize; 2] = [2 * PIXELS[0], 2 * PIXELS[1]];
const SPACING: f32 = 0.0105 / SAMPLES[0] as f32;
const LEFT: f32 = -0.7462 - SPACING * (SAMPLES[0] / 2) as f32;
const TOP: f32 = 0.1115 + SPACING * (SAMPLES[1] / 2) as f32;
const MOST_STEPS: u32 = 1000;
/// The host is too slow to repeat every sample.
const CHECKED_EVERY: usize = 17;

fn main() -> Result<()> {
    let paths: Vec<_> = std::env::args_os().skip(1).collect();
    let [spir, spirv, picture] = &paths[..] else { bail!("usage: demo MODULE.bc MODULE.spv PICTURE.png") };
    let read = |path: &std::ffi::OsStr| fs::read(path).with_context(|| format!("cannot read {}", path.display()));
    let gpu = Gpu::open().context("there is no GPU; start this with `softwarp run --`")?;
    println!("GPU: {}", gpu.name()?);

    let pixels = draw(&gpu, "SPIR", Code::Spir(&read(spir)?))?;
    let others = draw(&gpu, "SPIR-V", Code::SpirV(&read(spirv)?))?;
    // Two compilers may round the colours differently.
    ensure!(pixels.iter().zip(&others).all(|(a, b)| a.abs_diff(*b) <= 1), "the two modules drew different pictures");

    let mut encoder = png::Encoder::new(fs::File::create(picture)?, PIXELS[0] as u32, PIXELS[1] as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder.write_header()?.write_image_data(&pixels)?;
    println!("Both drew the same picture: {}", picture.display());
    Ok(())
}

fn draw(gpu: &Gpu, format: &str, code: Code) -> Result<Vec<u8>> {
    let count = SAMPLES[0] * SAMPLES[1];
    let (steps, heights) = (gpu.buffer(&vec![0u32; count])?, gpu.buffer(&vec![0f32; count])?);
    let pixels = gpu.buffer(&vec![0u8; 3 * PIXELS[0] * PIXELS[1]])?;
    let start = Instant::now();
    let program = gpu.build(code)?;
    // SAFETY: the buffers have one element for each sample, and three for each pixel.
    unsafe {
        gpu.run(&program, "escape", SAMPLES, [16, 16], &[&steps, &heights, &LEFT, &TOP, &SPACING, &MOST_STEPS])?;
        gpu.run(&program, "paint", SAMPLES, [16, 16], &[&heights, &pixels])?;
    }
    let time = start.elapsed();

    let (steps, heights) = (gpu.read(&steps)?, gpu.read(&heights)?);
    for at in (0..count).step_by(CHECKED_EVERY) {
        let (found, expected) = ((steps[at], heights[at]), escape(at % SAMPLES[0], at / SAMPLES[0]));
        let is_right = found.0 == expected.0 && (found.1 - expected.1).abs() < 1e-3;
        ensure!(is_right, "{format}: sample {at} has the steps and height {found:?}, not {expected:?}");
    }
    let millions = steps.iter().copied().map(u64::from).sum::<u64>() / 1_000_000;
    let checked = count.div_ceil(CHECKED_EVERY);
    println!("{format:<7} built and ran {millions} million steps in {time:.0?}; {checked} samples agree with the host");
    gpu.read(&pixels)
}

/// The kernel of the same name, for one sample.
fn escape(column: usize, row: usize) -> (u32, f32) {
    let (cx, cy) = (LEFT + SPACING * column as f32, TOP - SPACING * row as f32);
    let (mut x, mut y) = (0f32, 0f32);
    for steps in 0..MOST_STEPS {
        if x * x + y * y >= 4096.0 {
            return (steps, (steps + 5) as f32 - (x * x + y * y).log2().log2());
        }
        (x, y) = (x * x - y * y + cx, 2.0 * x * y + cy);
    }
    (MOST_STEPS, 0.0)
}
