// Asynchronous copies. Each work-item does its share at once, so waiting is a barrier.
#include "builtins.h"

// An element is `width` scalars, and the strides count elements.
#define COPY(T, bits)                                                                                            \
    void __copy_##bits(T *target, size_t target_stride, const T *source, size_t source_stride, size_t count,     \
                       size_t width) {                                                                           \
        size_t items = get_local_size(0) * get_local_size(1) * get_local_size(2), own = get_local_linear_id();   \
        bool dense = target_stride == 1 && source_stride == 1;                                                   \
        for (size_t first = 0; first < count * width; first += items) {                                          \
            size_t scalar = first + own, element = scalar / width * width, part = scalar % width;                \
            if (scalar >= count * width) continue;                                                               \
            if (dense)                                                                                           \
                target[scalar] = source[scalar];                                                                 \
            else                                                                                                 \
                target[element * target_stride + part] = source[element * source_stride + part];                 \
        }                                                                                                        \
    }
COPY(uchar, 8)
COPY(ushort, 16)
COPY(uint, 32)
COPY(ulong, 64)

struct ocl_event;

COLLECTIVE void wait_group_events(int count, struct ocl_event *events) {
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}
