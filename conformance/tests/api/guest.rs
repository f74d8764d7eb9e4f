//! The library is a guest in someone else's process.

use crate::support::*;
use std::process::Command;
use std::{fs, mem, thread};

/// Long enough for the pool and the threads of the queues to take part.
const CHURN: &str = "kernel void k(global uint *v) {
    uint x = v[get_global_id(0)];
    for (int i = 0; i < 300; i++) x = x * 1664525u + (x >> 9);
    v[get_global_id(0)] = x;
}";

fn check_churn() {
    let input = Vec::from_iter(0..4096u32);
    let churned = |&x: &u32| (0..300).fold(x, |x, _| x.wrapping_mul(1664525).wrapping_add(x >> 9));
    assert!(run(CHURN, &input) == Vec::from_iter(input.iter().map(churned)));
}

fn threads() -> usize {
    fs::read_dir("/proc/self/task").unwrap().count()
}

fn has_children() -> bool {
    unsafe { libc::waitpid(-1, null_mut(), libc::WNOHANG | libc::__WALL) >= 0 }
}

fn signal_handlers() -> Vec<usize> {
    let handler = |signal| unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, null(), &mut action);
        action.sa_sigaction
    };
    (1..32).map(handler).collect()
}

#[test]
fn only_the_loaders_symbols_are_exported() {
    let listing = Command::new("nm").args(["-D", "--defined-only", "--just-symbols"]).arg(library()).output().unwrap();
    let symbols = String::from_utf8(listing.stdout).unwrap();
    assert_eq!(
        Vec::from_iter(symbols.lines()),
        ["clGetExtensionFunctionAddress", "clGetPlatformInfo", "clIcdGetPlatformIDsKHR"]
    );
}

#[test]
fn listing_and_small_transfers_start_no_thread_or_process() {
    in_own_process(&[], || {
        let (before, cl) = (threads(), Session::new());
        assert_eq!(cl.read(&cl.buffer(&[1, 2, 3])), [1, 2, 3]);
        assert_eq!((threads(), has_children(), compilers()), (before, false, vec![]));
    });
}

#[test]
fn signals_stay_the_applications() {
    in_own_process(&[("SOFTWARP_CACHE", "off")], || {
        unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };
        let before = signal_handlers();
        check_churn();
        assert_eq!(signal_handlers(), before);
    });
}

#[test]
fn a_forked_child_and_its_parent_both_go_on() {
    in_own_process(&[], || {
        let (cl, (sender, receiver)) = (Session::new(), std::sync::mpsc::channel());
        let works = || {
            let sender = sender.clone();
            cl.task(&[], move || sender.send(()).unwrap());
            receiver.recv().unwrap();
            cl.finish();
            check_churn();
        };
        works();
        // A thread that is busy at the moment of a fork may leave a lock taken.
        thread::sleep(std::time::Duration::from_millis(200));
        in_a_fork(works);
        works();
    });
}

#[test]
fn forking_and_exiting_while_a_kernel_is_tuned_is_harmless() {
    let is_tuning = || {
        let mut names = fs::read_dir("/proc/self/task").unwrap().flat_map(|task| fs::read(task?.path().join("comm")));
        names.any(|name| name == b"softwarp-tuner\n")
    };
    let output = output_of(&[("SOFTWARP_CACHE", "off")], || {
        let cl = Session::new();
        let (kernel, input) = (cl.kernel(CHURN, ""), vec![1u32; 1 << 17]);
        let expected = cl.apply(&kernel, &input);
        let launch = || assert!(cl.apply(&kernel, &input) == expected);
        // A stopped compiler keeps the tuner waiting for its rival.
        let compilers = compilers();
        let signal = |signal| compilers.iter().for_each(|&compiler| check!(libc::kill(compiler, signal)));
        signal(libc::SIGSTOP);
        unsafe { libc::alarm(200) };
        while !is_tuning() {
            launch();
        }
        thread::sleep(std::time::Duration::from_millis(200));
        in_a_fork(|| {
            (0..50).for_each(|_| launch());
            check_churn();
        });
        launch();
        assert!(is_tuning());
        signal(libc::SIGCONT);
        std::process::exit(23);
    });
    assert_eq!(output.status.code(), Some(23), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn closing_the_library_and_exiting_with_work_in_flight_is_harmless() {
    let output = output_of(&[], || {
        let cl = Session::new();
        let (kernel, data) = (cl.kernel(CHURN, ""), cl.buffer(&vec![1u32; 1 << 16]));
        set_arguments(&kernel, &[&data]);
        let events: Vec<_> = (0..500).map(|_| cl.enqueue(&kernel, &[data.len], None, &[]).unwrap()).collect();
        let path = c_text(library().to_str().unwrap());
        let library = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW) };
        // The second call gives up the loader's reference.
        unsafe { [libc::dlclose(library), libc::dlclose(library)] };
        assert_eq!(wait_for(&events[1]), CL_SUCCESS);
        std::process::exit(23);
    });
    assert_eq!(output.status.code(), Some(23), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn threads_with_small_stacks_build_and_launch_at_once() {
    let threads: Vec<_> =
        (0..4).map(|_| thread::Builder::new().stack_size(256 << 10).spawn(check_churn).unwrap()).collect();
    assert!(threads.into_iter().all(|thread| thread.join().is_ok()));
}

#[test]
fn the_hosts_rounding_mode_stays_on_the_host() {
    unsafe extern "C" {
        safe fn fesetround(mode: c_int) -> c_int;
    }
    const UPWARD: c_int = if cfg!(target_arch = "aarch64") { 0x40_0000 } else { 0x800 };
    in_own_process(&[], || {
        assert_eq!(fesetround(UPWARD), 0);
        for count in [1, 1 << 20] {
            let sums = run("kernel void k(global float *v) { v[get_global_id(0)] += 0x1p-30f; }", &vec![1f32; count]);
            assert!(sums.iter().all(|&sum| sum == 1.0));
            assert!(std::hint::black_box(1f32) + std::hint::black_box(1e-9) > 1.0);
        }
    });
}

#[test]
fn exit_handlers_may_still_launch_kernels() {
    // They run after the thread's local variables have been destroyed.
    extern "C" fn at_exit() {
        check_churn();
        assert_eq!(run("kernel void k(global int *v) { *v += 1; }", &[1]), [2]);
        unsafe { libc::_exit(31) };
    }
    let output = output_of(&[], || {
        check!(libc::atexit(at_exit));
        check_churn();
    });
    assert_eq!(output.status.code(), Some(31), "{}", String::from_utf8_lossy(&output.stderr));
}
