use crate::support::*;

const ITEMS: usize = 4096;

#[test]
fn legacy_atomics_lose_no_update() {
    let source = "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
    kernel void k(global int *v) {
        int i = get_global_id(0), seen = 0, old;
        atomic_add(v, i); atomic_dec(v + 1); atomic_min(v + 2, 9 - i); atomic_max((global uint *)v + 3, (uint)-i);
        atom_add((global long *)(v + 4), 1L << 32);
        while ((old = atomic_cmpxchg(v + 6, seen, seen + 2)) != seen) seen = old;
        atomic_inc(v + 7);
    }";
    let count = ITEMS as i32;
    let expected = [count * (count - 1) / 2, -count, 10 - count, -1, 0, count, 2 * count, count];
    assert_eq!(run(source, &[0; ITEMS])[..8], expected);
}

#[test]
fn each_work_item_draws_a_ticket_of_its_own() {
    let source = "kernel void k(global uint *tickets, global atomic_uint *next) {
        local atomic_uint drawn;
        local uint first;
        if (get_local_id(0) == 0) atomic_init(&drawn, 0);
        barrier(CLK_LOCAL_MEM_FENCE);
        uint own = atomic_fetch_add_explicit(&drawn, 1, memory_order_relaxed, memory_scope_work_group);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (own == 0) first = atomic_fetch_add(next, atomic_load_explicit(&drawn, memory_order_acquire));
        barrier(CLK_LOCAL_MEM_FENCE);
        tickets[get_global_id(0)] = first + own;
    }";
    let cl = Session::new();
    let (tickets, next) = (cl.buffer(&[0u32; ITEMS]), cl.buffer(&[0u32]));
    cl.launch(&cl.kernel(source, "-cl-std=CL3.0"), &[ITEMS], Some(&[100]), &[&tickets, &next]);
    let mut tickets = cl.read(&tickets);
    tickets.sort_unstable();
    assert_eq!(tickets, Vec::from_iter(0..ITEMS as u32));
}

#[test]
fn compare_exchange_reports_the_value_that_it_found() {
    let source = "kernel void k(global atomic_float *v) {
        float seen = -1;
        while (!atomic_compare_exchange_weak(v, &seen, seen + 0.5f)) {}
        if (!atomic_flag_test_and_set((global atomic_flag *)(v + 1))) atomic_store(v + 2, atomic_load(v + 2) + 1);
    }";
    let found = run(source, &[0f32; ITEMS]);
    assert_eq!((found[0], found[2]), (ITEMS as f32 / 2.0, 1.0));
}
