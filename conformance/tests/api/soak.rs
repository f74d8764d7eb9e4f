//! Long use leaves the application and its compiler process as they were. `SOAK=full` asks for a million launches and
//! ten thousand builds.

use crate::support::*;
use std::fs;

const STAGES: usize = 5;
/// What the allocators may still settle by after the first stage.
const SLACK_KIB: u64 = 4096;

#[derive(Debug)]
struct Holdings {
    application_kib: u64,
    compiler_kib: u64,
    mappings: usize,
    descriptors: usize,
}

impl Holdings {
    fn now() -> Self {
        let resident = |process: &str| -> u64 {
            let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap();
            status.split_once("RssAnon:").unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
        };
        Self {
            application_kib: resident("self"),
            compiler_kib: resident(&compilers()[0].to_string()),
            mappings: fs::read_to_string("/proc/self/maps").unwrap().lines().count(),
            descriptors: fs::read_dir("/proc/self/fd").unwrap().count(),
        }
    }
}

#[test]
fn launches_and_builds_leave_memory_flat() {
    let is_full = std::env::var("SOAK").is_ok_and(|length| length == "full");
    let builds = if is_full { 10_000 } else { 100 };
    let printed = in_own_process(&[("SOFTWARP_CACHE", "off")], || {
        let (cl, mut stages) = (Session::new(), Vec::new());
        for build in 1..=builds {
            let source = format!("kernel void k(global uint *v) {{ v[get_global_id(0)] += {build}; }}");
            let (kernel, data) = (cl.kernel(&source, ""), cl.buffer(&[0u32; 64]));
            set_arguments(&kernel, &[&data]);
            (0..100).for_each(|_| drop(cl.enqueue(&kernel, &[data.len], None, &[]).unwrap()));
            assert_eq!(cl.read(&data), [100 * build as u32; 64]);
            if build % (builds / STAGES) == 0 {
                stages.push(Holdings::now());
                println!("{build} builds, {} launches: {:?}", 100 * build, stages[stages.len() - 1]);
            }
        }
        let (first, last) = (&stages[0], &stages[STAGES - 1]);
        assert!(last.application_kib < first.application_kib + SLACK_KIB, "{stages:#?}");
        assert!(last.compiler_kib < first.compiler_kib + SLACK_KIB, "{stages:#?}");
        assert!(last.mappings < first.mappings + 16 && last.descriptors == first.descriptors, "{stages:#?}");
    });
    print!("{printed}");
}
