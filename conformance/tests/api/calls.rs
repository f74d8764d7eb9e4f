//! Recursion, and calls through pointers.

use crate::support::*;
use std::io::Write;
use std::process::{Command, Stdio};

/// Checks `v[i] = EXPRESSION` for 64 work-items in one group, in every format.
fn check(functions: &str, expression: &str, expected: impl Fn(i32) -> i32) {
    let source =
        format!("{functions} kernel void k(global int *v) {{ int i = get_global_id(0); v[i] = {expression}; }}");
    let cl = Session::new();
    for (format, kernel) in cl.kernel_in_each_format(&source, "") {
        let data = cl.buffer(&[0; 64]);
        cl.launch(&kernel, &[64], Some(&[64]), &[&data]);
        assert_eq!(cl.read(&data), Vec::from_iter((0..64).map(&expected)), "{format}: {source}");
    }
}

fn fibonacci(n: i32) -> i32 {
    if n < 2 { n } else { fibonacci(n - 1) + fibonacci(n - 2) }
}

fn several_calls_with_values_of_every_kind() {
    check("int f(int n) { return n < 2 ? n : f(n - 1) + f(n - 2); }", "f(i % 13)", |i| fibonacci(i % 13));
    let mixed = "long f(char n, bool odd, float3 x, long far, global int *p) {
        if (n == 0) return 0;
        long inner = f(n - 1, !odd, x + 1, far + (1l << 33), p + 1);
        return 2 * inner + odd + (long)x.z + (far >> 33) + ((ulong)p & 3);
    }";
    let model = |n| (0..n).map(|depth| (1 << depth) * (depth % 2 + (5 + depth) + depth)).sum();
    check(mixed, "f(i % 9, false, 5, 7, v)", |i| model(i % 9));
}

fn a_call_in_a_loop_with_variables_in_memory() {
    let queens = "typedef struct Row { int column; const struct Row *above; } Row;
        int place(const Row *above, int left, int n) {
            if (left == 0) return 1;
            int count = 0;
            for (Row row = {0, above}; row.column < n; row.column++) {
                bool is_free = true;
                int up = 1;
                for (const Row *other = above; other; other = other->above, up++)
                    is_free &= other->column != row.column && abs(other->column - row.column) != up;
                if (is_free) count += place(&row, left - 1, n);
            }
            return count;
        }";
    check(queens, "place(0, i % 7, i % 7)", |i| [1, 1, 0, 0, 2, 10, 4][i as usize % 7]);
}

fn functions_that_call_each_other() {
    let functions = "typedef struct { int n, unused[3]; } Box;
        float half_of(Box box);
        void add(int *total, int n) { if (n > 0) { Box box = {n - 1}; *total += 2 * half_of(box) + 1; } }
        float half_of(Box box) { int total = box.n; box.n = -1; add(&total, total); return total * 0.5f; }";
    check(functions, "2 * half_of((Box){i % 10})", |i| (1..=i % 10).map(|n| n + 1).sum());
}

#[test]
fn recursion_gives_what_a_stack_would() {
    at_each_width(|| {
        several_calls_with_values_of_every_kind();
        a_call_in_a_loop_with_variables_in_memory();
        functions_that_call_each_other();
    });
}

#[test]
fn a_recursive_function_may_hold_barriers_and_queries() {
    let source = "void sum(local int *cells, int step) {
            if (step < 32) sum(cells, 2 * step);
            barrier(CLK_LOCAL_MEM_FENCE);
            if (get_local_id(0) < step) cells[get_local_id(0)] += cells[get_local_id(0) + step];
        }
        kernel void k(global int *v) {
            local int cells[64];
            cells[get_local_id(0)] = v[get_local_id(0)];
            sum(cells, 1);
            barrier(CLK_LOCAL_MEM_FENCE);
            v[get_local_id(0)] = cells[0];
        }";
    let cl = Session::new();
    let data = cl.buffer(&Vec::from_iter(0..64));
    cl.launch(&cl.kernel(source, ""), &[64], Some(&[64]), &[&data]);
    assert_eq!(cl.read(&data), [63 * 32; 64]);
}

#[test]
fn a_sub_group_meets_in_a_recursion_whatever_calls_its_work_items_made() {
    let functions = "int f(int n, bool is_outermost) {
        int own = n < 2 ? n : f(n - 1, false) + f(n - 2, false);
        return is_outermost ? sub_group_reduce_add(own) + sub_group_broadcast(own, 5) : own;
    }";
    let own = |i| fibonacci(i % 7);
    check(functions, "f(i % 7, true)", |i| (i & !31..=i | 31).map(own).sum::<i32>() + own((i & !31) + 5));
}

#[test]
fn a_kernel_may_call_itself() {
    let source = "kernel void k(global int *v, int n) { if (n) k(v, n - 1); *v = *v * 10 + n; }";
    let cl = Session::new();
    let data = cl.buffer(&[9]);
    cl.launch(&cl.kernel(source, ""), &[1], None, &[&data, &3]);
    assert_eq!(cl.read(&data), [90123]);
}

/// Runs one work-item on a buffer that holds `value`, and prints the result or that there is none.
fn print_outcome(kernel: &Owned, cl: &Session, value: i32) {
    let data = cl.buffer(&[value]);
    set_arguments(kernel, &[&data]);
    let outcome =
        cl.enqueue(kernel, &[1], None, &[]).and_then(|event| result(unsafe { clWaitForEvents(1, &event.handle) }));
    println!("{:?}", outcome.ok().map(|()| cl.read(&data)[0]));
}

#[test]
fn an_overflow_fails_the_launch_and_names_the_setting() {
    let deep = || {
        let cl = Session::new();
        let source =
            "int down(int n) { return n ? n - down(n - 1) : 0; } kernel void k(global int *v) { *v = down(*v); }";
        print_outcome(&cl.kernel(source, ""), &cl, 5000);
    };
    let small = output_of(&[], deep);
    let errors = String::from_utf8_lossy(&small.stderr);
    assert_eq!(
        String::from_utf8_lossy(&small.stdout),
        "None
"
    );
    assert!(["kernel k", "`down`", "SOFTWARP_STACK_SIZE"].iter().all(|part| errors.contains(part)), "{errors}");
    assert_eq!(
        in_own_process(&[("SOFTWARP_STACK_SIZE", "64KiB")], deep),
        "Some(2500)
"
    );
}

/// Calls the function of a table that the low bits of each element choose.
const POINTERS: &str = r#"
    target triple = "spir64-unknown-unknown"
    declare spir_func i64 @_Z13get_global_idj(i32)
    @table = addrspace(1) constant [4 x ptr] [ptr @twice, ptr @own_id, ptr @again, ptr null]
    define spir_func i32 @twice(i32 %x) { %r = shl i32 %x, 1
        ret i32 %r }
    define spir_func i32 @own_id(i32 %x) { %i = call spir_func i64 @_Z13get_global_idj(i32 0)
        %r = trunc i64 %i to i32
        ret i32 %r }
    define spir_func i32 @again(i32 %x) { %less = sub i32 %x, 2
        %inner = call spir_func i32 @apply(i32 %less)
        %r = sub i32 1000, %inner
        ret i32 %r }
    define spir_func i32 @apply(i32 %x) { %slot = and i32 %x, 3
        %at = getelementptr ptr, ptr addrspace(1) @table, i32 %slot
        %f = load ptr, ptr addrspace(1) %at
        %r = call spir_func i32 %f(i32 %x)
        ret i32 %r }
    define spir_kernel void @k(ptr addrspace(1) %v) { %i = call spir_func i64 @_Z13get_global_idj(i32 0)
        %at = getelementptr i32, ptr addrspace(1) %v, i64 %i
        %x = load i32, ptr addrspace(1) %at
        %r = call spir_func i32 @apply(i32 %x)
        store i32 %r, ptr addrspace(1) %at
        ret void }"#;

fn through(tool: &str, arguments: &[&str], text: &str) -> Vec<u8> {
    let mut child = Command::new(tool)
        .args(arguments)
        .args(["-o", "-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{tool} failed");
    output.stdout
}

fn kernel_with_pointers(cl: &Session) -> Owned {
    kernel_of(&built(cl.binary(&through("llvm-as-22", &[], POINTERS)).unwrap(), "-x spir"), "k")
}

#[test]
fn each_work_item_calls_the_function_that_its_pointer_names() {
    at_each_width(|| {
        let cl = Session::new();
        let values = Vec::from_iter((0..64).map(|i| 4 * i + i % 3));
        let expected = Vec::from_iter((0..64).map(|i| [8 * i, i, 1000 - 8 * i][i as usize % 3]));
        assert_eq!(cl.apply(&kernel_with_pointers(&cl), &values), expected);
    });
}

#[test]
fn a_call_through_null_fails_the_launch() {
    let output = output_of(&[], || {
        let cl = Session::new();
        print_outcome(&kernel_with_pointers(&cl), &cl, 3);
    });
    assert_eq!(
        String::from_utf8_lossy(&output.stdout),
        "None
"
    );
    assert!(String::from_utf8_lossy(&output.stderr).contains("kernel k called through a pointer that is null"));
}

#[test]
fn spirv_passes_a_function_to_another() {
    let text = "define spir_func i32 @negated(i32 %x) { %r = sub i32 0, %x
            ret i32 %r }
        define spir_func void @update(ptr addrspace(1) %at, ptr %f) noinline { %x = load i32, ptr addrspace(1) %at
            %r = call spir_func i32 %f(i32 %x)
            store i32 %r, ptr addrspace(1) %at
            ret void }
        define spir_kernel void @k(ptr addrspace(1) %v) { call spir_func void @update(ptr addrspace(1) %v, ptr @negated)
            ret void }";
    let options =
        ["-mtriple=spirv64v1.2-unknown-unknown", "-filetype=obj", "-O0", "--spirv-ext=+SPV_INTEL_function_pointers"];
    let cl = Session::new();
    let program = built(cl.spirv(&through("llc-22", &options, text)).unwrap(), "");
    assert_eq!(cl.apply(&kernel_of(&program, "k"), &[5]), [-5]);
}
