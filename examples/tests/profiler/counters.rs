//! Counters whose right values can be worked out on paper. Each launch has four warps.

use crate::{Folder, STEPS, counts};
use serde_json::Value;

const LOADS: [&str; 2] = ["global_load_requests", "global_load_sectors"];

/// The report on a kernel with this body, which starts at line 3.
fn profile(declarations: &str, range: &str, body: &str) -> Value {
    let header = "kernel void k(global const uint *in, global uint *out) { uint i = get_global_id(0);";
    let folder = Folder::with(&format!("{declarations}\n{header}\n{body}\n}}"));
    folder.profile("", &format!("{range} k"))["kernels"][0].take()
}

fn of(body: &str) -> Value {
    profile("", "128 64", body)
}

#[test]
fn a_loop_diverges_once_for_each_length_but_the_longest() {
    let kernel = of("uint x = in[i];
        #pragma nounroll
        for (uint k = 0; k < 500 * (1 + i % 4); k++)
            x = x * x + k;
        out[i] = x;");
    let line = |number: u64| kernel["lines"].as_array().unwrap().iter().find(|line| line["line"] == number).unwrap();
    assert_eq!(counts(line(5), ["divergent_branches", "branches"]), [4 * 3, 4 * 2000]);
    assert_eq!(line(6)["counters"]["active_lanes_per_instruction"], 20.0);
    assert_eq!(line(7)["counters"]["active_lanes_per_instruction"], 32.0);
    let masks = kernel["warps"][3]["steps"].as_array().unwrap().iter().map(|step| step["active"].as_str().unwrap());
    assert_eq!(Vec::from_iter(masks), ["ffffffff", "eeeeeeee", "cccccccc", "88888888", "ffffffff"]);
}

#[test]
fn loops_that_the_vectorizer_would_rewrite_count_as_they_were_written() {
    let rows = of(
        "uint sum = 0; for (uint k = 0; k < get_global_size(0); k++) sum += in[(int)i * 128 + (int)k]; out[i] = sum;",
    );
    assert_eq!(counts(&rows, LOADS), [4 * 128, 4 * 128 * 32]);
    let lists = of("uint sum = 0; for (int k = i * 64; k < i * 64 + i % 32; k++) sum += in[k]; out[i] = sum;");
    assert_eq!(counts(&lists, LOADS), [4 * 31, 4 * (1..32).sum::<u64>()]);
    assert_eq!(counts(&of("out[i] = in[2 * i] * in[2 * i + 1];"), LOADS), [8, 64]);
}

#[test]
fn an_access_is_as_wide_as_its_alignment_and_its_use() {
    assert_eq!(counts(&of("uint4 v = vload4(i, in); out[i] = v.x * v.y + v.z * v.w;"), LOADS), [16, 256]);
    assert_eq!(counts(&of("uint3 v = ((global const uint3 *)in)[i]; out[i] = v.x * v.y + v.z;"), LOADS), [4, 64]);
    assert_eq!(counts(&of("out[i] = ((global const uint16 *)in)[i].s9;"), LOADS), [4, 128]);
}

#[test]
fn tables_and_private_arrays_are_not_global_memory() {
    let body = "uint own[40]; for (int k = 0; k < 40; k++) own[k] = k * i;
        out[i] = own[in[i] % 40] + table[i % 3] + as_uint(sin(1e20f * i) + lgamma(i + 0.5f));";
    let kernel = profile("constant uint table[] = {5, 7, 11};", "128 64", body);
    assert_eq!(counts(&kernel, LOADS), [4, 16]);
    assert_eq!(counts(&kernel, ["global_store_requests", "local_load_requests"]), [4, 0]);
    assert!(counts(&kernel, ["constant_load_requests"]) >= [4]);
}

#[test]
fn a_function_that_stays_a_call_sees_whole_warps() {
    let function = "__attribute__((noinline)) uint get(global const uint *p, uint n) { return n % 4 ? p[n] : 0; }";
    let kernel = profile(function, "8x16 8x8", "uint n = get_global_id(1) * 8 + i; out[n] = get(in, n);");
    assert_eq!(counts(&kernel, LOADS), [4, 16]);
    assert_eq!(counts(&kernel["lines"][0], ["divergent_branches", "global_load_requests"]), [4, 4]);
}

#[test]
fn atomics_conflict_where_lanes_share_an_address() {
    let kernel = of("local uint bins[4];
        if (i % 64 < 4) bins[i % 64] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_inc(&bins[i % 4]);
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_add(out, bins[1]);
        atomic_inc(out + 1 + i);");
    let names = ["atomic_requests", "atomic_conflicts", "barriers", "requests"];
    assert_eq!(counts(&kernel, names), [4 * 3, 4 * (7 + 31), 4 * 2, 0]);
}

#[test]
fn a_kernel_with_a_spin_lock_ends_and_is_counted_in_whole_warps() {
    let kernel = of("while (atomic_cmpxchg(out, 0, 1) != 0) {} atomic_inc(out + 1); atomic_xchg(out, 0);");
    assert_eq!(kernel["warp_size"], 32);
}

#[test]
fn floating_point_work_is_counted_by_lane() {
    let kernel = of("float x = as_float(in[i]); if (i < 80) out[i] = as_uint(fma(x, x, 3.0f) / x);");
    assert_eq!(counts(&kernel, ["float_operations", "float_instructions"]), [80 * 3, 3 * 2]);
    let [bytes] = counts(&kernel, ["sectors"]).map(|sectors| 32.0 * sectors as f64);
    assert_eq!(kernel["counters"]["arithmetic_intensity"], 240.0 / bytes);
}

#[test]
fn the_report_is_the_same_however_the_kernels_run() {
    let folder = Folder::with(STEPS);
    let report = |options| folder.profile(options, "128x128 32x32 direct tiled");
    let first = report("--threads 1");
    let lesser = if cfg!(target_arch = "x86_64") { "--isa sse42" } else { "" };
    for options in ["--threads 7", "--width 1", "--width 64", "--shuffle 5", "--kernel-timeout 600", lesser] {
        assert!(report(options) == first, "{options}");
    }
}
