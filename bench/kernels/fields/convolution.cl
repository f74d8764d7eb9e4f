// global: 112 112 64
// local: 16 4 1
// args: out:f32:802816 in:f32:415872 in:f32:18432 i32=32 i32=112
// A 3 by 3 layer of a neural network, with a rectifier.
kernel void run(global float *out, global const float *in, global const float *weights, int channels, int side) {
  int x = get_global_id(0), y = get_global_id(1), filter = get_global_id(2), padded = side + 2;
  float sum = -70;
  for (int c = 0; c < channels; c++)
    for (int dy = 0; dy < 3; dy++)
      for (int dx = 0; dx < 3; dx++)
        sum += in[(c * padded + y + dy) * padded + x + dx] * weights[((filter * channels + c) * 3 + dy) * 3 + dx];
  out[(filter * side + y) * side + x] = fmax(sum, 0);
}
