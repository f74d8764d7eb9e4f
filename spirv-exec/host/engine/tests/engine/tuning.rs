use crate::{build, run, settings};
use softwarp_engine::{Program, Range, Settings};
use std::time::{Duration, Instant};

/// Gathers, a loop that folding unrolls, and products of what are then constants.
const FILTER: &str = "kernel void k(global uint *v, int taps, int n) {
    int i = get_global_id(0);
    float sum = 0;
    for (int t = 0; t < taps; t++) sum = t * 0.1f + sum * sin((float)(v[n + (i * 7 + t) % n] + i));
    v[i] = as_uint(sum);
}";
const STAGED: &str = "kernel void k(global uint *v, int taps, int n) {
    local uint shared[64];
    int l = get_local_id(0);
    shared[l] = get_global_id(0) % n;
    for (int t = 0; t < taps; t++) {
        barrier(CLK_LOCAL_MEM_FENCE);
        uint next = shared[(l + t) % 64] * 3 + 1;
        barrier(CLK_LOCAL_MEM_FENCE);
        shared[l] = next;
    }
    v[get_global_id(0)] = shared[l];
}";
const ITEMS: u64 = 64 * 2001;

fn launch(program: &Program, taps: u64) -> Vec<u32> {
    let mut data = vec![1; 2 * ITEMS as usize];
    run(program, Range::new(&[ITEMS], Some(&[64])), &mut data, &[taps, ITEMS]).unwrap();
    data
}

#[test]
fn results_stay_the_same_while_rivals_are_tried_and_when_an_argument_changes() {
    for (source, rivals) in [(FILTER, 3), (STAGED, 1)] {
        let plain = build(Settings { tune: false, ..settings() }, source);
        let (tuned, expected, start) = (build(settings(), source), launch(&plain, 9), Instant::now());
        while tuned.kernels()[0].rivals_tried() < rivals {
            assert!(launch(&tuned, 9) == expected);
            assert!(start.elapsed() < Duration::from_secs(600), "tuning has stalled");
        }
        for taps in [9, 10, 9] {
            assert!(launch(&tuned, taps) == launch(&plain, taps), "{taps} taps");
        }
    }
}

#[test]
fn rivals_are_offered_only_where_the_bits_cannot_change() {
    let offered = |body: &str, options: &str| {
        let source =
            format!("kernel void k(global float *v, int n, int unused) {{ int i = get_global_id(0); {body} }}");
        let engine = softwarp_engine::Engine::new(settings()).unwrap();
        let kernel = crate::build_with(&engine, &source, options).unwrap().kernels()[0].clone();
        let range = softwarp_abi::variant::RangeFacts::new([0; 3], [4096, 1, 1], [64, 1, 1]);
        let rivals = kernel.generate(&kernel.variant(range, Vec::new())).unwrap().plan.rivals;
        assert_eq!(rivals.arguments, [1], "{body}");
        (rivals.may_fold, !rivals.widths.is_empty())
    };
    assert_eq!(offered("v[i * n] += unused;", ""), (true, true));
    assert_eq!(offered("v[i * n] = v[i] * v[i] + 1;", "-cl-mad-enable"), (false, true));
    assert_eq!(offered("v[i * n] /= sqrt(v[i]);", "-cl-fast-relaxed-math"), (false, false));
    assert_eq!(offered("v[atomic_inc((global int*)v) + n] = i;", ""), (true, false));
    assert_eq!(offered("local float t[64]; t[i % 64] = v[i]; v[i] = t[n];", ""), (true, false));
}
