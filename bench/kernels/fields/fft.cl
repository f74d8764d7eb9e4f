// global: 1048576
// local: 256
// args: out:f32:4194304 in:f32:4194304
// A Stockham transform of 512 points in each group.
kernel void run(global float2 *out, global const float2 *in) {
  local float2 data[512];
  int l = get_local_id(0), first = get_group_id(0) * 512;
  float2 a = in[first + l], b = in[first + l + 256];
  for (int span = 1; span < 512; span *= 2) {
    int k = l & (span - 1), to = 2 * l - k;
    float c, s = sincos(-M_PI_F * k / span, &c);
    float2 turned = (float2)(b.x * c - b.y * s, b.x * s + b.y * c);
    barrier(CLK_LOCAL_MEM_FENCE);
    data[to] = a + turned;
    data[to + span] = a - turned;
    barrier(CLK_LOCAL_MEM_FENCE);
    a = data[l], b = data[l + 256];
  }
  out[first + l] = a;
  out[first + l + 256] = b;
}
