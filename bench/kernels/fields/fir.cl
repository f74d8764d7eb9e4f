// global: 2097152
// local: 128
// args: out:f32:2097152 in:f32:2097216 in:f32:64 u32=64
kernel void run(global float *out, global const float *in, constant float *taps, uint count) {
  uint i = get_global_id(0);
  float sum = 0;
  for (uint k = 0; k < count; k++) sum += taps[k] * in[i + k];
  out[i] = sum;
}
