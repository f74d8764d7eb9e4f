// global: 524288
// local: 128
// args: out:f32:4194304 in:f32:4194304 i32=1024
// One group for each row.
kernel void run(global float *out, global const float *in, int columns) {
  local float part[128];
  int l = get_local_id(0), first = get_group_id(0) * columns;
  float sum = 0;
  for (int c = l; c < columns; c += 128) sum += exp(8 * in[first + c]);
  part[l] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int step = 64; step > 0; step >>= 1) {
    if (l < step) part[l] += part[l + step];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  for (int c = l; c < columns; c += 128) out[first + c] = 1000 * exp(8 * in[first + c]) / part[0];
}
