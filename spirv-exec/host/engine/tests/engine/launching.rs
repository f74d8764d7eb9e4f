use crate::{build, run, settings};
use softwarp_engine::{Error, Range, Settings};
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

#[test]
fn every_work_item_of_any_range_runs_once() {
    const PLAIN: &str = "kernel void k(global uint *v) { v[get_global_linear_id()] += get_global_id(0) + 1; }";
    const GROUPED: &str = "kernel void k(global uint *v) {
        v[get_global_linear_id()] += get_global_offset(0) + get_group_id(0) * get_enqueued_local_size(0) + get_local_id(0) + 1;
    }";
    let mut random = fastrand::Rng::with_seed(1);
    for (source, shuffle) in [(PLAIN, None), (GROUPED, None), (PLAIN, Some(7))] {
        let program = build(Settings { shuffle, ..settings() }, source);
        for _ in 0..60 {
            let dimensions = random.usize(1..=3);
            let longest = [200_000, 500, 60][dimensions - 1];
            let global: Vec<_> = (0..dimensions).map(|_| (random.u64(1..longest) >> random.u32(..10)).max(1)).collect();
            let local: Vec<_> = (0..dimensions).map(|_| random.u64(1..=10)).collect();
            let mut range = Range::new(&global, random.bool().then_some(&local));
            range.offset[0] = random.choice([0, 5, 1 << 33]).unwrap();
            let items: u64 = global.iter().product();
            let mut data = vec![0; items as usize + 100];
            run(&program, range, &mut data, &[]).unwrap();
            let expected = (0..items).map(|item| (range.offset[0] + item % global[0] + 1) as u32).chain([0; 100]);
            assert!(data.into_iter().eq(expected), "{range:?} of {source}");
        }
        run(&program, Range::new(&[7, 0], None), &mut [], &[]).unwrap();
    }
}

#[test]
fn local_arguments_and_variables_do_not_overlap_and_are_limited() {
    let source = "kernel void k(global uint *v, local uint *a, local uint *b) {
        local uint own[50];
        uint me = get_local_id(0);
        own[me] = me; a[me] = 100 * me; b[me] = 10000 * me;
        barrier(CLK_LOCAL_MEM_FENCE);
        v[get_global_id(0)] = own[49 - me] + a[49 - me] + b[49 - me];
    }";
    let (program, range, mut data) = (build(settings(), source), Range::new(&[50_000], Some(&[50])), vec![0; 50_000]);
    run(&program, range, &mut data, &[200, 200]).unwrap();
    assert!(data.iter().zip(0..).all(|(&sum, item)| sum == 10101 * (49 - item % 50)));
    for size in [64 << 10, u64::MAX] {
        assert!(matches!(run(&program, range, &mut data, &[200, size]), Err(Error::OutOfResources(_))));
    }
}

#[test]
fn program_variables_keep_their_values_and_addresses() {
    let program = build(
        settings(),
        "global uint total = 5; global uint *global where = &total;
        kernel void k(global uint *v) { *v = ++*where; }",
    );
    for expected in [6, 7] {
        let mut data = [0];
        run(&program, Range::new(&[1], None), &mut data, &[]).unwrap();
        assert_eq!(data, [expected]);
    }
}

#[test]
fn a_group_may_wait_for_the_one_before() {
    let program = build(
        Settings { kernel_timeout: Some(Duration::from_secs(60)), ..settings() },
        "kernel void k(global atomic_uint *v) {
        uint group = get_group_id(0), before = 1;
        if (group > 0) while ((before = atomic_load(v + group - 1)) == 0) {}
        atomic_store(v + group, before + 1);
    }",
    );
    let mut data = vec![0; 500];
    run(&program, Range::new(&[500], Some(&[1])), &mut data, &[]).unwrap();
    assert!(data.into_iter().eq(2..502));
}

#[test]
fn launches_from_two_threads_overlap() {
    let settings = Settings { threads: Some(1), kernel_timeout: Some(Duration::from_secs(60)), ..settings() };
    let program = build(
        settings,
        "kernel void k(global uint *unused, global atomic_uint *arrived) {
        atomic_fetch_add(arrived, 1);
        while (atomic_load(arrived) < 2) {}
    }",
    );
    let arrived = AtomicU32::new(0);
    let meet = || run(&program, Range::new(&[1], None), &mut [], &[arrived.as_ptr() as u64]).unwrap();
    std::thread::scope(|scope| [(); 2].map(|()| drop(scope.spawn(meet))));
    assert_eq!(arrived.load(SeqCst), 2);
}

#[test]
fn a_runaway_kernel_is_stopped_and_placed() {
    let settings = Settings { kernel_timeout: Some(Duration::from_millis(500)), ..settings() };
    let program = build(settings, "kernel void spin(volatile global uint *v) {\n\n while (v[0] == 0) {}\n }");
    let error = run(&program, Range::new(&[1000], None), &mut [0], &[]).unwrap_err();
    assert_eq!(error.to_string(), "kernel `spin` was stopped after 500ms, in the loop at line 3");
}

#[test]
fn private_memory_beyond_the_machine_is_an_error() {
    let source = "kernel void k(global uint *v) {
        uint big[1 << 28];
        big[v[0]] = get_local_id(0);
        barrier(CLK_GLOBAL_MEM_FENCE);
        v[get_global_id(0)] = big[v[1]];
    }";
    let engine = softwarp_engine::Engine::new(settings()).unwrap();
    let launch = |program| run(&program, Range::new(&[1024], Some(&[1024])), &mut [0; 1024], &[]);
    let error = crate::build_with(&engine, source, "").and_then(launch).unwrap_err();
    assert!(error.to_string().contains("private memory"), "{error}");
}

#[test]
fn a_profile_without_denormals_flushes_only_single_precision() {
    let profile = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&profile, "denormals = false").unwrap();
    let flushing = Settings { device_profile: profile.path().into(), ..settings() };
    // Each halves the least normal number of its type.
    let single = ("kernel void k(global float *v) { v[1] = v[1] * v[0]; }", [0.5f32.to_bits(), 1 << 23]);
    let double = ("kernel void k(global double *v) { v[0] = v[0] * 0.5; }", [0, 1 << 20]);
    for (settings, (source, mut data), expected) in
        [(settings(), single, 1 << 22), (flushing.clone(), single, 0), (flushing, double, 1 << 19)]
    {
        run(&build(settings, source), Range::new(&[1], None), &mut data, &[]).unwrap();
        assert_eq!(data[1], expected);
    }
}

#[test]
fn listings_are_dumped_on_request() {
    let folder = tempfile::tempdir().unwrap();
    let program = build(
        Settings { dump: Some(folder.path().into()), ..settings() },
        "kernel void one(global uint *v) { *v = 1; }",
    );
    run(&program, Range::new(&[1], None), &mut [0], &[]).unwrap();
    let names: Vec<_> =
        folder.path().read_dir().unwrap().map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
    for stage in [".assembly", ".o"] {
        assert!(names.iter().any(|name| name.starts_with("one-") && name.ends_with(stage)), "{names:?}");
    }
    let script = std::fs::read_to_string(folder.path().join(format!("{}.gdb", std::process::id()))).unwrap();
    let ["add-symbol-file ", object, address] = script.split('"').collect::<Vec<_>>()[..] else { panic!("{script}") };
    let address = usize::from_str_radix(address.trim().trim_start_matches("0x"), 16).unwrap();
    // SAFETY: the program keeps its code loaded, and the entry is longer than this.
    let code = unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance::<u8>(address), 8) };
    assert!(std::fs::read(object).unwrap().windows(code.len()).any(|bytes| bytes == code));
}
