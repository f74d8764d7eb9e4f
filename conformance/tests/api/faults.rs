//! What goes wrong around the library: in the application, in the compiler process, on the disk.

use crate::support::*;
use std::path::{Path, PathBuf};
use std::{fs, thread};

const UNCACHED: [(&str, &str); 1] = [("SOFTWARP_CACHE", "off")];

/// Builds and runs a kernel that differs for each number.
fn works(number: i32) {
    let source = format!("kernel void k(global int *v) {{ v[get_global_id(0)] *= {number}; }}");
    assert_eq!(run(&source, &[1, 2]), [number, 2 * number]);
}

fn lower_limit(resource: libc::__rlimit_resource_t, limit: u64) {
    check!(libc::setrlimit(resource, &libc::rlimit { rlim_cur: limit, rlim_max: limit }));
}

/// A folder that is the same in the test and in its child processes.
fn cache_folder() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(thread::current().name().unwrap())
}

#[test]
fn the_application_may_close_our_descriptors_and_reuse_their_numbers() {
    in_own_process(&UNCACHED, || {
        works(2);
        (3..256).for_each(|descriptor| _ = unsafe { libc::close(descriptor) });
        let files: Vec<_> = (0..16).map(|_| tempfile::tempfile().unwrap()).collect();
        works(3);
        assert!(files.iter().all(|file| file.metadata().unwrap().len() == 0));
    });
}

#[test]
fn a_host_may_have_its_own_llvm() {
    in_own_process(&UNCACHED, || {
        // clang-15, which the tests need anyway, brings it.
        assert!(!unsafe { libc::dlopen(c"libLLVM-15.so.1".as_ptr(), libc::RTLD_NOW | libc::RTLD_GLOBAL) }.is_null());
        works(2);
    });
}

#[test]
fn memory_that_cannot_be_had_is_an_error_code() {
    // Without a cache, the compiler process starts before the limit is lowered.
    in_own_process(&UNCACHED, || {
        let cl = Session::new();
        let hungry = "kernel void k(global int *v) { int own[1 << 26]; own[v[0]] = 1; v[1] = own[v[1]]; }";
        let (kernel, data) = (cl.kernel(hungry, ""), cl.buffer(&[0, 0]));
        lower_limit(libc::RLIMIT_DATA, 200 << 20);
        let buffer = create!(clCreateBuffer(cl.context.handle, 0, 256 << 20, null_mut()));
        assert_eq!(buffer, Err(CL_MEM_OBJECT_ALLOCATION_FAILURE));
        set_arguments(&kernel, &[&data]);
        let outcome = cl.enqueue(&kernel, &[1], None, &[]).map_or_else(|code| code, |event| wait_for(&event));
        assert!(outcome < 0, "{outcome}");
        works(2);
    });
}

#[test]
fn a_limit_that_leaves_the_compiler_no_stack_is_named() {
    in_own_process(&UNCACHED, || {
        let cl = Session::new();
        lower_limit(libc::RLIMIT_DATA, 200 << 20);
        let program = cl.source("kernel void k() {}");
        assert_ne!(try_build(&program, ""), CL_SUCCESS);
        assert!(build_log(&program).contains("ulimit -d"), "{}", build_log(&program));
    });
}

#[test]
fn a_cache_that_cannot_grow_costs_nothing() {
    let folder = cache_folder();
    in_own_process(&[("SOFTWARP_CACHE_DIR", folder.to_str().unwrap())], || {
        // Writes then fail half-way, as on a full disk.
        unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
        lower_limit(libc::RLIMIT_FSIZE, 100);
        works(2);
        works(2);
    });
    assert_eq!(entries(&folder), [""; 0].map(PathBuf::from));
    fs::remove_dir_all(folder).unwrap();
}

fn entries(cache: &Path) -> Vec<PathBuf> {
    let list = |folder: &Path| folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    list(cache).flat_map(|shard| list(&shard)).collect()
}

#[test]
fn eight_processes_mend_one_damaged_cache_at_once() {
    let (folder, name) = (cache_folder(), thread::current().name().unwrap().to_owned());
    let in_cache = |more: &[(&str, &str)]| {
        in_own_process(&[&[("SOFTWARP_CACHE_DIR", folder.to_str().unwrap())], more].concat(), || (2..5).for_each(works))
    };
    let together = || {
        let worker = || thread::Builder::new().name(name.clone());
        thread::scope(|scope| (0..8).for_each(|_| drop(worker().spawn_scoped(scope, || in_cache(&[])).unwrap())));
    };
    in_cache(&[]);
    for entry in entries(&folder) {
        fs::write(&entry, &fs::read(&entry).unwrap()[..50]).unwrap();
    }
    together();
    assert!(entries(&folder).iter().all(|entry| entry.metadata().unwrap().len() > 50));
    assert_eq!(entries(&folder).len(), 2 * 3);
    fs::remove_dir_all(folder).unwrap();
}
