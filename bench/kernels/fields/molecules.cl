// global: 65536
// local: 128
// args: out:f32:262144 in:f32:262144 in:i32:4194304:65536 i32=64 i32=65536
// Lennard-Jones forces from a list of neighbours.
kernel void run(global float4 *force, global const float4 *position, global const int *neighbours, int count, int n) {
  int i = get_global_id(0);
  float4 me = position[i], sum = 0;
  for (int j = 0; j < count; j++) {
    float4 d = me - position[neighbours[j * n + i]];
    float r2 = d.x * d.x + d.y * d.y + d.z * d.z + 0.5f;
    if (r2 < 1.2f) {
      float inverse = 1 / r2, sixth = inverse * inverse * inverse;
      sum += d * (inverse * sixth * (1.5f * sixth - 2) * (1.2f - r2));
    }
  }
  force[i] = sum;
}
