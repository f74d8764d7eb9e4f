// Work-item functions, barriers, fences and address space tests.
#include "builtins.h"

// A primitive takes only constant dimensions. The selects fold where the caller's is one too.
#define QUERY(name, query, beyond)                                               \
    PURE size_t __softwarp_##query(uint);                                        \
    BUILTIN size_t name(uint dimension) {                                        \
        size_t x = __softwarp_##query(0), y = __softwarp_##query(1), z = __softwarp_##query(2); \
        return dimension == 0 ? x : dimension == 1 ? y : dimension == 2 ? z : beyond; \
    }
QUERY(get_global_id, global_id, 0)
QUERY(get_local_id, local_id, 0)
QUERY(get_group_id, group_id, 0)
QUERY(get_global_offset, global_offset, 0)
QUERY(get_global_size, global_size, 1)
QUERY(get_local_size, local_size, 1)
QUERY(get_enqueued_local_size, enqueued_local_size, 1)
QUERY(get_num_groups, num_groups, 1)

#define SINGLE_QUERY(T, query)             \
    PURE size_t __softwarp_##query(uint);  \
    BUILTIN T get_##query(void) { return __softwarp_##query(0); }
SINGLE_QUERY(uint, work_dim)
SINGLE_QUERY(size_t, local_linear_id)
SINGLE_QUERY(uint, sub_group_id)
SINGLE_QUERY(uint, sub_group_local_id)

HELPER size_t position(uint dimension) { return get_global_id(dimension) - get_global_offset(dimension); }

BUILTIN size_t get_global_linear_id(void) {
    return (position(2) * get_global_size(1) + position(1)) * get_global_size(0) + position(0);
}

HELPER uint group_size(void) { return get_local_size(0) * get_local_size(1) * get_local_size(2); }
HELPER uint enqueued_group_size(void) {
    return get_enqueued_local_size(0) * get_enqueued_local_size(1) * get_enqueued_local_size(2);
}
HELPER uint sub_groups_in(uint size) {
    return (size + __softwarp_max_sub_group_size() - 1) / __softwarp_max_sub_group_size();
}

BUILTIN uint get_max_sub_group_size(void) { return __softwarp_max_sub_group_size(); }
BUILTIN uint get_num_sub_groups(void) { return sub_groups_in(group_size()); }
BUILTIN uint get_enqueued_num_sub_groups(void) { return sub_groups_in(enqueued_group_size()); }

// The first test keeps the size a constant in groups of a known size with no partial sub-group.
BUILTIN uint get_sub_group_size(void) {
    uint full = __softwarp_max_sub_group_size();
    uint left = group_size() - get_sub_group_id() * full;
    return group_size() % full == 0 ? full : __builtin_elementwise_min(left, full);
}

CONVERGENT void __softwarp_barrier(uint flags);
CONVERGENT void __softwarp_sub_group_barrier(uint flags);

// A group stays on one thread, so only a wider scope needs the processor's help. Any fence keeps a warp in step.
HELPER bool is_beyond_group(memory_scope scope) {
    return scope == memory_scope_device || scope == memory_scope_all_svm_devices;
}

BUILTIN void atomic_work_item_fence(cl_mem_fence_flags flags, memory_order order, memory_scope scope) {
    if (order == memory_order_seq_cst && is_beyond_group(scope))
        __atomic_thread_fence(__ATOMIC_SEQ_CST);
    else
        __atomic_thread_fence(__ATOMIC_ACQ_REL);
}

// Programs for OpenCL 1.x rely on these to publish global memory to other groups.
BUILTIN void mem_fence(cl_mem_fence_flags flags) {
    atomic_work_item_fence(flags, memory_order_seq_cst,
                           flags & CLK_GLOBAL_MEM_FENCE ? memory_scope_device : memory_scope_work_group);
}
BUILTIN void read_mem_fence(cl_mem_fence_flags flags) { __atomic_thread_fence(__ATOMIC_ACQUIRE); }
BUILTIN void write_mem_fence(cl_mem_fence_flags flags) { __atomic_thread_fence(__ATOMIC_RELEASE); }

#define BARRIER(name, primitive)                                                      \
    COLLECTIVE void name(cl_mem_fence_flags flags) { primitive(flags); }              \
    COLLECTIVE void name(cl_mem_fence_flags flags, memory_scope scope) {              \
        if (is_beyond_group(scope)) __atomic_thread_fence(__ATOMIC_RELEASE);          \
        primitive(flags);                                                             \
        if (is_beyond_group(scope)) __atomic_thread_fence(__ATOMIC_ACQUIRE);          \
    }
BARRIER(work_group_barrier, __softwarp_barrier)
BARRIER(sub_group_barrier, __softwarp_sub_group_barrier)
COLLECTIVE void barrier(cl_mem_fence_flags flags) { __softwarp_barrier(flags); }

long __softwarp_grid_barrier(void);

// Every work-item of the launch meets here. One of each group waits for the other groups.
COLLECTIVE void __grid_barrier(cl_mem_fence_flags flags) {
    __atomic_thread_fence(__ATOMIC_RELEASE);
    __softwarp_barrier(flags);
    bool has_others = get_num_groups(0) * get_num_groups(1) * get_num_groups(2) > 1;
    if (has_others && get_local_linear_id() == 0) __softwarp_grid_barrier();
    __softwarp_barrier(flags);
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
}

// SPIR-V's numbers for scopes, and for the memory that semantics cover.
enum { SCOPE_DEVICE = 1, SCOPE_WORK_GROUP = 2, SCOPE_SUB_GROUP = 3 };
enum { LOCAL_MEMORY = 0x100, GLOBAL_MEMORY = 0x200, IMAGE_MEMORY = 0x800 };

COLLECTIVE void __spirv_ControlBarrier(uint execution_scope, uint memory_scope, uint semantics) {
    cl_mem_fence_flags flags = (semantics & LOCAL_MEMORY ? CLK_LOCAL_MEM_FENCE : 0) |
                               (semantics & GLOBAL_MEMORY ? CLK_GLOBAL_MEM_FENCE : 0) |
                               (semantics & IMAGE_MEMORY ? CLK_IMAGE_MEM_FENCE : 0);
    if (memory_scope <= SCOPE_DEVICE) __atomic_thread_fence(__ATOMIC_SEQ_CST);
    if (execution_scope <= SCOPE_DEVICE)
        __grid_barrier(flags);
    else if (execution_scope == SCOPE_WORK_GROUP)
        __softwarp_barrier(flags);
    else if (execution_scope == SCOPE_SUB_GROUP)
        __softwarp_sub_group_barrier(flags);
}

enum { SPACE_PRIVATE = 0, SPACE_GLOBAL = 1, SPACE_LOCAL = 3 };
PURE int __softwarp_space_of(const void *);

// Clang calls the unmangled names, and older SPIR the mangled ones.
#define TO_SPACE(space, number)                                                       \
    space void *__to_##space(void *pointer) {                                         \
        return __softwarp_space_of(pointer) == number ? (space void *)pointer : (space void *)(void *)0; \
    }
TO_SPACE(global, SPACE_GLOBAL)
TO_SPACE(local, SPACE_LOCAL)
TO_SPACE(private, SPACE_PRIVATE)

BUILTIN cl_mem_fence_flags get_fence(const void *pointer) {
    return __softwarp_space_of(pointer) == SPACE_LOCAL ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE;
}
