//! Ranges and ways to compile.

use super::Random;
use crate::Setup;
use crate::case::{MAX_GROUP, MAX_ITEMS};
use softwarp_abi::variant::Isa;

const EVEN_SIZES: [u64; 8] = [1, 2, 4, 8, 16, 32, 64, 128];
const ODD_SIZES: [u64; 12] = [1, 2, 3, 5, 6, 7, 12, 17, 24, 33, 48, 100];
/// Ids start at zero, or cross a point where some type wraps.
const OFFSETS: [u64; 9] = [0, 1, 5, 64, 120, 250, 65530, (1 << 31) - 9, (1 << 32) - 5];

pub fn choose(random: &mut Random, portable: bool) -> Setup {
    let work_dim = random.weighted(&[(5, 1), (4, 2), (2, 3)]);
    let (sizes, is_ragged) = (random.pick(&[&EVEN_SIZES[..], &ODD_SIZES]), !portable && random.percent(25));
    let (mut offset, mut global, mut local) = ([0; 3], [1; 3], [1; 3]);
    while global == [1; 3] || global.iter().product::<u64>() > MAX_ITEMS || local.iter().product::<u64>() > MAX_GROUP {
        for d in 0..work_dim {
            local[d] = random.pick(sizes);
            global[d] = local[d] * random.pick(&[1, 2, 2, 3, 4]) + if is_ragged { random.0.u64(..local[d]) } else { 0 };
        }
    }
    if random.percent(40) {
        offset[..work_dim].fill_with(|| random.pick(&OFFSETS));
    }
    let version = if portable { "CL1.2" } else { "CL3.0" };
    let unoptimised = if !portable && random.percent(6) { " -cl-opt-disable" } else { "" };
    Setup {
        work_dim: work_dim as u32,
        offset,
        global,
        local,
        scalars: [random.0.u32(..), random.0.u32(..8), random.0.u32(..=global[0] as u32)],
        options: format!("-cl-std={version} -w -cl-fp32-correctly-rounded-divide-sqrt{unoptimised}"),
        width: random
            .percent(70)
            .then(|| random.weighted(&[(1, 1), (1, 2), (5, 4), (6, 8), (3, 16), (1, 32), (1, 64), (1, 128)])),
        isa: random.pick(&[None, None, Some(Isa::Avx2), Some(Isa::Sse42)]),
        any_range: random.percent(20),
        interruptible: random.percent(10),
    }
}
