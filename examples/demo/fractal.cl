// A spiral of the Mandelbrot set, lit as a relief.

// The host repeats `escape`, and must get the same bits.
#pragma OPENCL FP_CONTRACT OFF

#define TILE 16
#define FAR_AWAY 4096.0f

// Follows each sample until it escapes: neighbouring work-items leave the loop at different times.
// The height is the number of steps with a fraction that makes it smooth, or 0 inside the set.
kernel void escape(global uint *steps, global float *heights, float left, float top, float spacing, uint most) {
    float cx = left + spacing * (int)get_global_id(0), cy = top - spacing * (int)get_global_id(1);
    float x = 0, y = 0;
    uint n = 0;
    for (; n < most && x * x + y * y < FAR_AWAY; n++) {
        float next = x * x - y * y + cx;
        y = 2 * x * y + cy;
        x = next;
    }
    size_t at = get_global_id(1) * get_global_size(0) + get_global_id(0);
    steps[at] = n;
    heights[at] = n == most ? 0 : n + 5 - log2(log2(x * x + y * y));
}

static float3 colour(float height, float right, float below) {
    if (height == 0 || right == 0 || below == 0) return (float3)(0.01f, 0.01f, 0.03f);
    float3 paint = 0.5f + 0.5f * cos(3.4f * log(height) + (float3)(2.2f, 2.8f, 3.5f));
    float3 normal = normalize((float3)(height - right, height - below, 0.004f * height));
    float light = fmax(dot(normal, normalize((float3)(-0.5f, -0.6f, 0.7f))), 0.0f);
    return paint * paint * (0.2f + light) + 0.35f * pown(light, 24);
}

// Colours each sample, and averages two by two of them through local memory into one pixel.
__attribute__((reqd_work_group_size(TILE, TILE, 1)))
kernel void paint(global const float *heights, global uchar *pixels) {
    local float3 samples[TILE][TILE];
    int x = get_global_id(0), y = get_global_id(1), width = get_global_size(0), rows = get_global_size(1);
    int column = get_local_id(0), row = get_local_id(1);
    samples[row][column] = colour(heights[y * width + x], heights[y * width + min(x + 1, width - 1)],
                                  heights[min(y + 1, rows - 1) * width + x]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (column % 2 == 0 && row % 2 == 0) {
        float3 sum = samples[row][column] + samples[row][column + 1] + samples[row + 1][column] + samples[row + 1][column + 1];
        vstore3(convert_uchar3_sat_rte(255 * sqrt(sum / 4)), y / 2 * (width / 2) + x / 2, pixels);
    }
}
