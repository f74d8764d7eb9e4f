// global: 262144
// args: out:i32:262144 in:f32:4194304 in:f32:512 i32=16 i32=32
// may-differ: 0.001
kernel void run(global int *label, global const float *points, global const float *centres, int features, int count) {
  size_t i = get_global_id(0);
  float best = INFINITY;
  int nearest = 0;
  for (int c = 0; c < count; c++) {
    float distance = 0;
    for (int f = 0; f < features; f++) {
      float d = points[i * features + f] - centres[c * features + f];
      distance += d * d;
    }
    if (distance < best) best = distance, nearest = c;
  }
  label[i] = nearest;
}
