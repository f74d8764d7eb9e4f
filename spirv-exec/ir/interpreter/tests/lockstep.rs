//! Masks, reconvergence, barriers, calls and stepping, on kernels in the text form.

use softwarp_abi::launch::Service;
use softwarp_interpreter::*;
use softwarp_ir::{Kernel, Space};

const HEAD: &str =
    "variable var0 \"tile\" size 64 align 8 local\nfunction f0 \"main\" [\"out\" ptr global] -> []\nb0:\n";

/// A launch whose argument has a word for each work-item.
fn prepare(body: &str, global: u64, local: u64) -> (Kernel, Launch, Sandbox) {
    let mut memory = Sandbox::default();
    let out = memory.allocate(Space::Global, vec![0; 8 * global as usize]);
    let launch =
        Launch { global_size: [global, 1, 1], local_size: [local, 1, 1], sub_group_size: 4, ..Launch::task(vec![out]) };
    (format!("{HEAD}{body}").parse().unwrap(), launch, memory)
}

/// `KEEP` in the body stores `v99` and returns.
fn run(body: &str, global: u64, local: u64) -> Vec<u64> {
    let keep = "v97 = ptr offset arg0, global_id.0 scale 8\nv98 = void store v97, [v99] global align 8\nreturn []";
    let (kernel, launch, mut memory) = prepare(&body.replace("KEEP", keep), global, local);
    let out = launch.arguments[0];
    Program::new(&kernel, launch).unwrap().run(&mut memory, &mut NoServices).unwrap();
    memory.bytes(out).unwrap().as_chunks().0.iter().copied().map(u64::from_le_bytes).collect()
}

#[test]
fn lanes_leave_a_loop_one_by_one_and_meet_after_it() {
    let body = "jump b1
        b1:
          v0 = i64 phi [b0 0:i64, b3 v1]
          v1 = i64 add v0, 1:i64
          v2 = i64 ballot 1:bool
          v3 = bool eq v0, sub_group_local_id.0
          branch v3, b2, b3
        b2:
          v4 = i64 ballot 1:bool
          v5 = i64 shl v4, 4:i64
          v99 = i64 or v5, v2
          KEEP
        b3:
          jump b1";
    assert_eq!(run(body, 6, 6), [0xff, 0xfe, 0xfc, 0xf8, 0x33, 0x32]);
}

#[test]
fn a_barrier_orders_sub_groups_of_a_smaller_last_group() {
    let body = "v0 = ptr offset var0, local_id.0 scale 8
          v1 = void store v0, [global_id.0] local align 8
          v2 = void barrier 1:i32
          v3 = i64 sub local_size.0, local_id.0
          v4 = i64 sub v3, 1:i64
          v5 = ptr offset var0, v4 scale 8
          v99 = i64 load v5 local align 8
          KEEP";
    assert_eq!(run(body, 9, 6), [5, 4, 3, 2, 1, 0, 8, 7, 6]);
}

#[test]
fn a_call_returns_each_lane_its_own_result() {
    let body = "v0 = void call f1 [global_id.0]
          v1 = i64 part v0, 1
          v99 = i64 inclusive_scan add v1
          KEEP
        function f1 \"odd\" [\"x\" i64] -> [i32, i64]
        b0:
          v0 = i64 and arg0, 1:i64
          v1 = bool eq v0, 0:i64
          branch v1, b1, b2
        b1:
          unreachable
        b2:
          return [7:i32, arg0]";
    assert_eq!(run(body, 6, 6), [0, 1, 1, 4, 0, 5]);
}

/// The counter is in `tile`. After the lock, the whole sub-group is active again.
#[test]
fn lanes_take_a_lock_in_turn_and_meet_at_a_sub_group_barrier() {
    let body = "v0 = ptr offset var0, 8:i64 scale 1
          jump b1
        b1:
          v1 = i64 atomic or var0, 1:i64 local align 8 relaxed
          v2 = bool eq v1, 0:i64
          branch v2, b2, b1
        b2:
          v3 = i64 load v0 local align 8
          v4 = i64 add v3, 1:i64
          v5 = void store v0, [v4] local align 8
          v6 = i64 atomic and var0, 0:i64 local align 8 relaxed
          v7 = void sub_group_barrier 1:i32
          v8 = i64 ballot 1:bool
          v9 = i64 shl v8, 4:i64
          v99 = i64 or v9, v4
          KEEP";
    let (masks, mut counts): (Vec<_>, Vec<_>) = run(body, 6, 6).into_iter().map(|word| (word >> 4, word & 15)).unzip();
    counts.sort();
    assert_eq!((masks, counts), (vec![15, 15, 15, 15, 3, 3], vec![1, 2, 3, 4, 5, 6]));
}

/// Each work-item waits for the next one's word, with or without counting its attempts, and keeps its id in `tile`.
#[test]
fn groups_wait_for_later_ones_and_keep_their_local_memory() {
    for step in [0, 1] {
        let body = format!(
            "v0 = ptr offset var0, local_id.0 scale 8
              v1 = void store v0, [global_id.0] local align 8
              v2 = i64 add global_id.0, 1:i64
              v3 = ptr offset arg0, v2 scale 8
              v4 = bool eq v2, global_size.0
              branch v4, b2, b1
            b1:
              v5 = i64 phi [b0 0:i64, b1 v6]
              v6 = i64 add v5, {step}:i64
              v7 = i64 atomic or v3, 0:i64 global align 8 relaxed
              v8 = bool eq v7, 0:i64
              branch v8, b1, b2
            b2:
              v9 = i64 phi [b0 1:i64, b1 v7]
              v10 = i64 load v0 local align 8
              v99 = i64 add v9, v10
              KEEP"
        );
        assert_eq!(run(&body, 6, 2), [16, 16, 15, 13, 10, 6]);
    }
}

/// Each group adds to the first word between two barriers, and reads the sum.
#[test]
fn a_grid_barrier_waits_for_every_group() {
    let body = "v0 = i64 atomic add arg0, 1:i64 global align 8 relaxed
          v1 = i64 host grid_barrier []
          v99 = i64 load arg0 global align 8
          v2 = i64 host grid_barrier []
          KEEP";
    assert_eq!(run(body, 5, 1), [5; 5]);
}

#[derive(Default)]
struct Recorder(Vec<(TouchKind, u64)>);

impl Host for Recorder {
    fn serve(&mut self, _: &mut dyn Memory, _: Service, operands: &[u64]) -> Result<u64, String> {
        Ok(operands[0] + 10)
    }

    fn observe(&mut self, touch: &Touch) {
        self.0.push((touch.kind, touch.item.global_id[0]));
    }
}

#[test]
fn steps_show_masks_values_accesses_and_faults() {
    let body = "v0 = bool ult local_id.0, 2:i64
          branch v0, b1, b2
        b1:
          v1 = i64 host printf [local_id.0]
          v2 = i64 atomic add arg0, v1 global align 8 relaxed
          v3 = void barrier 1:i32
          v4 = i64 load 0x8:ptr global align 8
          jump b2
        b2:
          return []";
    let (kernel, launch, mut memory) = prepare(body, 3, 3);
    let (program, mut host) = (Program::new(&kernel, launch).unwrap(), Recorder::default());
    let (mut group, mut masks) = (Group::new(&program, [0; 3], 0, &mut memory), Vec::new());
    while group.current().is_some() {
        masks.push(group.sub_groups()[0].active());
        group.step(&mut memory, &mut host).unwrap();
    }
    assert_eq!(masks, [7, 7, 3, 3, 3, 4]);
    assert_eq!(group.sub_groups()[0].frame().get(softwarp_ir::Value(2), 1), 10);
    assert_eq!(host.0, [(TouchKind::Update, 0), (TouchKind::Update, 1)]);
    assert_eq!(group.step(&mut memory, &mut host).unwrap(), Progress::Barrier { diverged: true });
    let fault = group.step(&mut memory, &mut host).unwrap_err().to_string();
    assert!(fault.starts_with("the 8 bytes at 0x8 are out of bounds, in work-item [0, 0, 0]"), "{fault}");
}
