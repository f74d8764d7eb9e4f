//! What `softwarp run` says when a process dies.

use crate::support::*;
use std::os::unix::process::ExitStatusExt;
use std::process::Output;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

const SOURCE: &str = "
    kernel void sound(global int *v) { v[get_global_id(0)] += 1; }
    kernel void wild(global int *v) { v[(1L << 60) + get_global_id(0)] = 1; }
    kernel void endless(volatile global int *v) { v[0] = 1; while (v[0]) {} }";

fn under_run(body: impl FnOnce()) -> (Output, String) {
    let softwarp = build_folder().join("softwarp");
    let output = output_under(&[softwarp.as_os_str(), "run".as_ref(), "--".as_ref()], &[], || {
        check!(libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 }));
        unsafe { libc::alarm(100) };
        body();
    });
    let said = String::from_utf8_lossy(&output.stderr).into_owned();
    (output, said)
}

fn launch(name: &str) {
    let cl = Session::new();
    cl.apply(&kernel_of(&built(cl.source(SOURCE), ""), name), &[0; 64]);
}

/// Returns once a kernel that never ends is running on a thread of the platform.
fn start_endless_kernel() {
    static HAS_STARTED: AtomicI32 = AtomicI32::new(0);
    let cl = Session::new();
    let kernel = kernel_of(&built(cl.source(SOURCE), ""), "endless");
    check!(clSetKernelArgSVMPointer(kernel.handle, 0, HAS_STARTED.as_ptr().cast()));
    cl.enqueue(&kernel, &[1], None, &[]).unwrap();
    check!(clFlush(cl.queue.handle));
    while HAS_STARTED.load(Relaxed) == 0 {
        std::thread::yield_now();
    }
    std::mem::forget((cl, kernel));
}

#[test]
fn a_kernel_that_crashes_is_named_and_the_signal_is_kept() {
    let (output, said) = under_run(|| ["sound", "wild"].into_iter().for_each(launch));
    assert_eq!(output.status.signal(), Some(libc::SIGSEGV), "{said}");
    assert!(said.contains("died of SIGSEGV while it ran kernel `wild`\nhelp: `softwarp check"), "{said}");
}

#[test]
fn a_forked_child_that_crashes_is_named_and_the_status_is_the_parents() {
    let (output, said) = under_run(|| {
        launch("sound");
        // A thread that is busy at the moment of a fork may leave a lock taken.
        std::thread::sleep(std::time::Duration::from_millis(200));
        match unsafe { libc::fork() } {
            0 => launch("wild"),
            child => println!("process {} died", unsafe { libc::waitpid(child, null_mut(), 0) }),
        }
        launch("sound");
        std::process::exit(5);
    });
    assert_eq!(output.status.code(), Some(5), "{said}");
    let expected = format!("{} while it ran kernel `wild`\n", String::from_utf8_lossy(&output.stdout).trim());
    assert!(said.contains(&expected) && !said.contains("sound"), "{said}");
}

#[test]
fn a_crash_after_a_kernel_accuses_none() {
    let (output, said) = under_run(|| {
        launch("sound");
        unsafe { libc::signal(libc::SIGSEGV, libc::SIG_DFL) };
        unsafe { libc::raise(libc::SIGSEGV) };
    });
    assert_eq!((output.status.signal(), said.as_str()), (Some(libc::SIGSEGV), ""));
}

#[test]
fn a_crash_of_the_main_thread_does_not_accuse_a_kernel_on_another() {
    let (output, said) = under_run(|| {
        start_endless_kernel();
        unsafe { libc::signal(libc::SIGSEGV, libc::SIG_DFL) };
        unsafe { libc::syscall(libc::SYS_tgkill, libc::getpid(), libc::getpid(), libc::SIGSEGV) };
        unsafe { libc::pause() };
    });
    assert_eq!((output.status.signal(), said.as_str()), (Some(libc::SIGSEGV), ""));
}

#[test]
fn being_told_to_stop_accuses_no_kernel() {
    let (output, said) = under_run(|| {
        start_endless_kernel();
        check!(libc::kill(libc::getppid(), libc::SIGTERM));
        unsafe { libc::pause() };
    });
    assert_eq!((output.status.signal(), said.as_str()), (Some(libc::SIGTERM), ""));
}

#[test]
fn a_child_that_exits_with_work_in_flight_accuses_no_kernel() {
    let (output, said) = under_run(|| {
        if unsafe { libc::fork() } == 0 {
            start_endless_kernel();
            std::process::exit(0);
        }
        let mut status = 1;
        unsafe { libc::wait(&mut status) };
        assert_eq!(status, 0);
    });
    assert_eq!((output.status.code(), said.as_str()), (Some(0), ""));
}
