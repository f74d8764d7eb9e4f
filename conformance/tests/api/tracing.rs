//! The trace of API calls, and the timeline.

use crate::support::*;
use serde_json::Value;
use std::sync::{Arc, Barrier};

#[test]
fn arguments_results_and_reasons_are_decoded() {
    let output = output_of(&[("SOFTWARP_TRACE", "-")], || {
        let cl = Session::with_queue(CL_QUEUE_PROFILING_ENABLE);
        let kernel = cl.kernel("kernel void k(global int *v, int n) { *v = n; }", "-DA=\"b\"\n");
        let data = cl.buffer_with(CL_MEM_WRITE_ONLY, &[0]);
        assert_eq!(set_argument(&kernel, 1, &3i64), CL_INVALID_ARG_SIZE);
        set_arguments(&kernel, &[&data, &-7]);
        let first = cl.enqueue(&kernel, &[1, 1], None, &[]).unwrap();
        cl.enqueue(&kernel, &[1], Some(&[1]), &[first.handle]).unwrap();
        let stale = data.memory.handle;
        assert_eq!(cl.read(&data), [-7]);
        drop(data);
        assert_eq!(unsafe { clReleaseMemObject(stale) }, CL_INVALID_MEM_OBJECT);
    });
    let trace = String::from_utf8(output.stderr).unwrap();
    for expected in [
        "clCreateCommandQueue(context=context#3, device=device#2, properties=CL_QUEUE_PROFILING_ENABLE) = queue#4\n",
        r#"options="-DA=\"b\"\n""#,
        "flags=CL_MEM_WRITE_ONLY|CL_MEM_COPY_HOST_PTR, size=4,",
        "arg_value=3) = CL_INVALID_ARG_SIZE: argument 1 (`n`) of `k`: it takes 4 bytes, not 8\n",
        "clSetKernelArg(kernel=kernel#6(k), arg_index=0, arg_size=8, arg_value=memory#7) = CL_SUCCESS\n",
        "arg_value=0xfffffff9) = CL_SUCCESS -> (int)-7\n",
        "global_work_size=[1, 1], local_work_size=NULL, event_wait_list=NULL) ...\n",
        "... clEnqueueNDRangeKernel = CL_SUCCESS -> event#8 (",
        "local_work_size=[1], event_wait_list=[event#8]) ...\n",
        "clReleaseMemObject(memobj=memory#7(released)) = CL_INVALID_MEM_OBJECT",
    ] {
        assert!(trace.contains(expected), "{expected}\n{trace}");
    }
}

#[test]
fn only_what_was_never_released_is_named_at_exit() {
    let body = || {
        let cl = Session::new();
        drop(cl.buffer(&[0]));
        std::mem::forget([cl.buffer(&[0]), cl.buffer(&[0])]);
        unsafe { clSVMAlloc(cl.context.handle, 0, 24, 0) };
    };
    for setting in [("SOFTWARP_LOG", "warn"), ("SOFTWARP_TRACE", "-")] {
        let text = String::from_utf8(output_of(&[setting], body).stderr).unwrap();
        let leaks = Vec::from_iter(text.lines().filter(|line| line.contains("never released")));
        assert_eq!(leaks.len(), 2, "{text}");
        assert!(leaks[0].contains("1 SVM or USM allocation never released: 24 bytes at 0x"), "{text}");
        assert!(leaks[1].ends_with("2 memory objects never released: memory#6, memory#7"), "{text}");
    }
}

#[test]
fn the_timeline_survives_a_crash_and_gives_overlapping_commands_their_own_tracks() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let _ = output_of(&[("SOFTWARP_TIMELINE", file.path().to_str().unwrap())], || {
        let (cl, meeting) = (Session::with_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE), Arc::new(Barrier::new(2)));
        for meeting in [meeting.clone(), meeting] {
            cl.task(&[], move || _ = meeting.wait());
        }
        cl.finish();
        cl.apply(&cl.kernel("kernel void k(global int *v) { v[get_global_id(0)] = 1; }", ""), &[0; 5]);
        unsafe { libc::raise(libc::SIGKILL) };
    });
    let events: Vec<Value> = serde_json::from_reader(file).unwrap();
    let with = |key: &str, value: &str| Vec::from_iter(events.iter().filter(|event| event[key] == value));
    let commands = with("cat", "command");
    let names = Vec::from_iter(commands.iter().map(|command| &command["name"]));
    assert_eq!(names, ["native_kernel", "native_kernel", "k", "read_buffer"]);
    assert_ne!(commands[0]["tid"], commands[1]["tid"]);
    assert_eq!([&commands[2]["args"]["global"][0], &commands[3]["args"]["bytes"]], [5, 20]);
    assert_eq!(Vec::from_iter(with("ph", "M").iter().map(|track| &track["args"]["name"])), ["queue#4"; 2]);
    assert_eq!([with("ph", "s").len(), with("ph", "f").len(), with("name", "clFinish").len()], [4, 4, 2]);
}
