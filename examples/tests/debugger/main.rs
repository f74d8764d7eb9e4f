//! Drives `softwarp debug` with scripts, and as an editor would.

mod adapter;

use softwarp_examples::{Code, Gpu};
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

const EXAMPLE: &str = env!("CARGO_BIN_EXE_debugging");

fn debugger() -> Command {
    let mut command = Command::new(Path::new(EXAMPLE).with_file_name("softwarp"));
    command.args(["debug", "--cache", "off"]).current_dir("debugging");
    command
}

/// Runs each command, and expects its texts in its answer. Options may come before the program.
fn converse(program: &[&str], status: i32, script: &[(&str, &[&str])]) {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    script.iter().for_each(|(command, _)| write!(file, "{command}\r\n").unwrap());
    let output = debugger().arg("--commands").arg(file.path()).args(program).stdin(Stdio::null()).output().unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    let mut answers = printed.split("(softwarp) ").skip(1);
    for (command, texts) in script {
        let answer = answers.next().unwrap_or_default();
        assert!(texts.iter().all(|text| answer.contains(text)), "`{command}` should give {texts:?}:\n{printed}");
    }
    assert_eq!(output.status.code(), Some(status), "{printed}");
}

#[test]
fn one_work_item_in_ten_million_is_followed_through_a_divergent_loop_and_a_barrier() {
    converse(
        &[EXAMPLE],
        0,
        &[
            ("break collatz.cl:14 item 9999002", &[]),
            ("run", &["Breakpoint 1, work-item 9999002 (group 1249875, local id 2)", "14\t        n = successor(n);"]),
            ("info locals", &["\nn = 3\nwalk = {steps = 0, span = {3.0, 3.0}}"]),
            (
                "lanes n",
                &["active mask .1111111", "9999000      waiting      13  1", "9999007      active       14  8"],
            ),
            ("step", &["in successor at <source>:4"]),
            ("next", &["5\t    return next;"]),
            ("print next", &["next = 10"]),
            ("bt", &["#0  successor at <source>:5\n#1  collatz at <source>:14"]),
            ("up", &["#1  collatz"]),
            ("p walk.span.x * 2", &["= 6.0"]),
            ("down", &["#0  successor"]),
            ("finish", &["in collatz at <source>:14"]),
            ("delete", &[]),
            ("watch walk.steps if walk.steps == 3", &[]),
            ("c", &["walk.steps changed from 2 to 3", "Watchpoint 2, work-item 9999002"]),
            ("delete 2", &[]),
            ("b 19", &[]),
            ("c", &["work-item 9999000", "barrier(CLK_LOCAL_MEM_FENCE)"]),
            ("n", &["20\t"]),
            ("p steps", &["{0, 1, 7, 2, 5, 8, 16, 3}"]),
            ("n", &["21\t"]),
            ("n", &["22\t"]),
            ("p n", &["n = 0"]),
            ("item 9999006", &["work-item 9999006"]),
            ("item 9999992", &["work-item 9999992 (group 1249999"]),
            ("p *totals@2", &["{42, 95}", "every total is right", "exited with status 0"]),
        ],
    );
}

#[test]
fn conditions_functions_and_global_watchpoints_stop_where_they_hold() {
    converse(
        &[EXAMPLE, "64"],
        0,
        &[
            ("break collatz", &[]),
            ("break successor if n == 9232", &[]),
            ("break 500", &[]),
            ("run", &["Breakpoint 1, work-item 0 ", "11\t"]),
            ("delete 1", &[]),
            ("watch totals[1]", &[]),
            ("continue", &["totals[1] changed from 0 to 19", "work-item 8 "]),
            ("delete 4", &[]),
            ("continue", &["Breakpoint 2, work-item 30 "]),
            ("delete 2", &[]),
            ("continue", &["every total is right", "Breakpoint 3 at line 500 was never hit"]),
        ],
    );
}

#[test]
fn a_wrong_command_ends_a_script_with_its_line() {
    for (command, text) in [
        ("prnit n", ":3: there is no command `prnit`; the nearest is `print`"),
        ("p m", "no `m` here"),
        ("item 64", "no work-item 64"),
    ] {
        converse(&[EXAMPLE, "64"], 1, &[("break", &[]), ("run", &[]), (command, &[text])]);
    }
}

#[test]
fn the_checkers_findings_stop_the_kernel_and_it_still_runs_once() {
    const SOURCE: &str = "kernel void k(global const uint *in, global uint *out) {
        uint id = get_global_id(0), sum = ++out[id];
        for (uint round = 0; round < 4; round++)
            sum += in[id == 70001 ? 1048574 + round : id];
        out[id] += sum / (id - 90000);
    }";
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(SOURCE.as_bytes()).unwrap();
    let program = [env!("CARGO_BIN_EXE_profiling"), file.path().to_str().unwrap(), "100000", "50", "k"];
    let mut checker = Command::new(Path::new(EXAMPLE).with_file_name("softwarp"));
    let checksum = String::from_utf8(checker.args(["check", "--cache", "off"]).args(program).output().unwrap().stdout);
    converse(
        &[&["--check", "all"], &program[..]].concat(),
        0,
        &[
            ("run", &["out-of-bounds: read of 4 bytes past the end of `in`", "work-item 70001 ", "<source>:4"]),
            ("print round", &["round = 2"]),
            ("continue", &["division-by-zero", "work-item 90000 ", "<source>:5"]),
            ("print out[id]", &["= 1\n"]),
            ("continue", &[&checksum.unwrap()]),
        ],
    );
}

#[test]
fn a_step_over_a_wait_lets_the_other_lanes_and_later_groups_run() {
    const SOURCE: &str = "kernel void k(global const uint *in, volatile global uint *out) {
        uint id = get_global_id(0), next = 0;
        local uint own[4];
        own[id % 4] = id;
        while (id < 11 && (next = out[id + 1]) == 0) {}
        out[id] = next + own[id % 4];
    }
    kernel void expected(global const uint *in, global uint *out) {
        uint id = get_global_id(0);
        out[id] = 66 - id * (id - 1) / 2;
    }";
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(SOURCE.as_bytes()).unwrap();
    let program = |kernel| [env!("CARGO_BIN_EXE_profiling"), file.path().to_str().unwrap(), "12", "4", kernel];
    let mut plain = Command::new(Path::new(EXAMPLE).with_file_name("softwarp"));
    let printed = plain.args(["run", "--cache", "off"]).args(program("expected")).output().unwrap().stdout;
    let checksum = String::from_utf8(printed).unwrap().split_whitespace().next_back().unwrap().to_owned();
    converse(
        &program("k"),
        0,
        &[
            ("break 5 item 2", &[]),
            ("run", &["Breakpoint 1, work-item 2 "]),
            ("next", &["6\t"]),
            ("print next", &["next = 63"]),
            ("print own", &["{0, 1, 2, 3}"]),
            ("lanes", &["active mask ..1.", "waiting", "finished"]),
            ("continue", &[&checksum, "exited with status 0"]),
        ],
    );
}

/// Runs as its own program under the debugger.
#[test]
fn an_access_past_a_private_array_stops_the_kernel() {
    if std::env::var_os("SOFTWARP_DEBUGGER").is_some() {
        let gpu = Gpu::open().unwrap();
        let source =
            "kernel void k() {\n int table[4], at = get_global_id(0);\n printf(\"at %d\\n\", at);\n table[at] = 1; }";
        let program = gpu.build(Code::OpenClC(source)).unwrap();
        // SAFETY: the debugger refuses the access that is out of bounds.
        let _ = unsafe { gpu.run(&program, "k", [8], [8], &[]) };
        return;
    }
    let (program, test) = (std::env::current_exe().unwrap(), std::thread::current().name().unwrap().to_owned());
    converse(
        &[program.to_str().unwrap(), "--exact", &test],
        0,
        &[
            ("break k", &[]),
            ("run", &[]),
            ("continue", &["at 7\n", "outside every private variable", "Fault, work-item 4 ", "4\t table[at] = 1;"]),
            ("print at", &["at = 4"]),
        ],
    );
}

#[test]
fn groups_that_wait_for_each_other_take_turns_with_their_own_variables() {
    let waits = [
        "if (get_local_id(0) == 0) { atomic_inc(out + 100); while (atomic_or(out + 100, 0) < 4) {} } barrier(1);",
        "__spirv_ControlBarrier(1, 1, 0x210);",
    ];
    for wait in waits {
        let source = format!(
            "void __attribute__((overloadable)) __spirv_ControlBarrier(uint, uint, uint);
            kernel void k(global const uint *in, global uint *out) {{
                local uint own;
                own = out[get_group_id(0)] = get_group_id(0) + 10;
                {wait}
                out[8 + get_global_id(0)] = own;
            }}"
        );
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(source.as_bytes()).unwrap();
        converse(
            &[env!("CARGO_BIN_EXE_profiling"), file.path().to_str().unwrap(), "32", "8", "k"],
            0,
            &[
                ("break 6 item 9", &[]),
                ("run", &["Breakpoint 1, work-item 9 "]),
                ("print own", &["= 11\n"]),
                ("print out[3]", &["= 13\n"]),
                ("continue", &[]),
            ],
        );
    }
}
