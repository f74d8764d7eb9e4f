//! Compares the memory counters with a slow model, which lists every byte of every request.

use crate::{Folder, counts};
use std::collections::BTreeSet;

const ROUNDS: u64 = 9;
const ELEMENTS: u64 = 512;

/// Of the work-item's linear id `i` in its group and the round `k`: as OpenCL C, and as Rust.
type Formula<T> = (&'static str, fn(u64, u64) -> T);

macro_rules! formula {
    (|$i:ident, $k:ident| $body:expr) => {
        (stringify!($body), |$i, $k| {
            let _ = ($i, $k);
            $body
        })
    };
}

/// The type, the size of one request for it, their number, the index, and who takes part.
type Case = (&'static str, u64, u64, Formula<u64>, Formula<bool>);

const CASES: [Case; 10] = [
    ("uint", 4, 1, formula!(|i, k| i + k), formula!(|i, k| i < 1000)),
    ("uint", 4, 1, formula!(|i, k| i * (k + 1)), formula!(|i, k| (i + k) % 3 != 0)),
    ("uint", 4, 1, formula!(|i, k| k * 7), formula!(|i, k| i > k * 9)),
    ("uint", 4, 1, formula!(|i, k| (i / 4) * 32 + k), formula!(|i, k| i % 32 > k)),
    ("uchar", 1, 1, formula!(|i, k| i * 5 + k * 3), formula!(|i, k| i < 1000)),
    ("ushort", 2, 1, formula!(|i, k| i * 33 + k), formula!(|i, k| i % 7 != k)),
    ("ulong", 8, 1, formula!(|i, k| i * k + 1), formula!(|i, k| i < 1000)),
    ("uchar4", 4, 1, formula!(|i, k| (i * i + k) % 97), formula!(|i, k| i % 5 != 1)),
    ("uint4", 16, 1, formula!(|i, k| (i ^ k) * (k % 3 + 1)), formula!(|i, k| i != 3)),
    ("uint8", 16, 2, formula!(|i, k| 500 - i - k), formula!(|i, k| i < 1000)),
];

fn kernel(number: usize, element: &str, index: &str, condition: &str) -> String {
    format!(
        "kernel void k{number}(global const {element} *in, global {element} *out) {{
            local {element} tile[{ELEMENTS}];
            uint i = (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);
            #pragma nounroll
            for (uint k = 0; k < {ROUNDS}; k++) {{
                uint at = ({index}) % {ELEMENTS};
                if ({condition}) tile[at] = in[at];
                barrier(CLK_LOCAL_MEM_FENCE);
                if ({condition}) out[at] = tile[at];
                barrier(CLK_LOCAL_MEM_FENCE);
            }}
        }}\n"
    )
}

/// The requests, the sectors and the bank conflicts of one group's accesses.
fn expected(case: usize, items: u64, warp: u64) -> [u64; 3] {
    let (_, bytes, pieces, (_, index), (_, takes_part)) = CASES[case];
    let mut totals = [0; 3];
    for (first, k, piece) in (0..items)
        .step_by(warp as usize)
        .flat_map(|first| (0..ROUNDS).flat_map(move |k| (0..pieces).map(move |piece| (first, k, piece))))
    {
        let units = |lanes: std::ops::Range<u64>, size: u64| -> BTreeSet<u64> {
            let active = lanes.filter(|&i| i < items.min(first + warp) && takes_part(i, k));
            let starts = active.map(|i| (index(i, k) % ELEMENTS * pieces + piece) * bytes);
            starts.flat_map(|start| start..start + bytes).map(|byte| byte / size).collect()
        };
        let sectors = units(first..first + warp, 32).len() as u64;
        totals[0] += sectors.min(1);
        totals[1] += sectors;
        let together = 128 / bytes.max(4);
        for start in (first..first + warp).step_by(together as usize) {
            let words = units(start..start + together, 4);
            let passes = (0..32).map(|bank| words.iter().filter(|&word| word % 32 == bank).count()).max().unwrap();
            totals[2] += passes.saturating_sub(1) as u64;
        }
    }
    totals
}

#[test]
fn memory_counters_follow_from_the_addresses() {
    let sources = CASES.iter().enumerate().map(|(number, case)| kernel(number, case.0, case.3.0, case.4.0));
    let folder = Folder::with(&sources.collect::<String>());
    std::fs::write(folder.path("wide.toml"), "sub_group_size = 64").unwrap();
    let kernels: String = (0..CASES.len()).map(|number| format!(" k{number}")).collect();
    let launches = [
        ("", "384 128", 3, 128, 32),
        ("", "16x12 8x12", 2, 96, 32),
        ("", "6x5x6 6x5x3", 2, 90, 32),
        ("--device-profile wide.toml", "16x10 16x10", 1, 160, 64),
    ];
    for (options, range, groups, items, warp) in launches {
        let report = folder.profile(options, &format!("{range}{kernels}"));
        for case in 0..CASES.len() {
            let [requests, sectors, conflicts] = expected(case, items, warp).map(|count| count * groups);
            for kind in ["load", "store"] {
                let names = ["global_*_requests", "global_*_sectors", "local_*_requests", "local_*_bank_conflicts"];
                let names = names.map(|name| name.replace('*', kind));
                let counted = counts(&report["kernels"][case], names.each_ref().map(String::as_str));
                assert_eq!(counted, [requests, sectors, requests, conflicts], "{kind}s of case {case} over {range}");
            }
        }
    }
}
