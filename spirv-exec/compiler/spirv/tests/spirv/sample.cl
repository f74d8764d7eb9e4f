typedef struct { float scale; int steps[3]; } Settings;
constant sampler_t linear = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_LINEAR;
global int counters[4];
global int *global last_counter = &counters[3];

__attribute__((always_inline)) static float shade(float x, global float *out) {
    float whole;
    out[1] = modf(x, &whole);
    return whole;
}

__attribute__((reqd_work_group_size(8, 4, 1)))
kernel void paint(global float *restrict out, read_only image2d_t in, write_only image3d_t copy, Settings settings) {
    local float4 tile[32];
    size_t lane = get_local_linear_id();
    tile[lane] = read_imagef(in, linear, (float2)(get_global_id(0), get_global_id(1)));
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int step = 0; step < settings.steps[lane % 3]; step++) {
        switch (counters[step & 3]) {
        case 1: out[0] += shade(tile[31 - lane].y, out); break;
        case 5: vstore_half4_rtz(tile[step], 2, (global half *)out); break;
        default: atomic_inc(last_counter);
        }
    }
    write_imagef(copy, (int4)(convert_uchar_sat_rtp(out[2])), work_group_reduce_max(settings.scale));
    printf("%f\n", out[3]);
}
