// global: 768 768
// local: 8 8
// args: out:f32:589824 in:f32:128 i32=32
// may-differ: 0.01
// Spheres with reflections.
typedef struct { float3 origin, direction; } Ray;

float hit(Ray ray, float4 sphere) {
  float3 to = sphere.xyz - ray.origin;
  float along = dot(to, ray.direction), inside = sphere.w * sphere.w - dot(to, to) + along * along;
  if (inside < 0) return -1;
  return along - sqrt(inside);
}

float4 placed(float4 raw) { return raw * (float4)(8, 8, 4, 0.6f) + (float4)(-4, -4, 6, 0.3f); }

kernel void run(global float *picture, global const float4 *spheres, int count) {
  int x = get_global_id(0), y = get_global_id(1);
  Ray ray = {(float3)0, normalize((float3)(x - 384, y - 384, 700))};
  float light = 0, share = 1;
  for (int bounce = 0; bounce < 3; bounce++) {
    float nearest = INFINITY;
    int which = -1;
    for (int s = 0; s < count; s++) {
      float t = hit(ray, placed(spheres[s]));
      if (t > 0.01f && t < nearest) nearest = t, which = s;
    }
    if (which < 0) break;
    ray.origin += nearest * ray.direction;
    float3 normal = normalize(ray.origin - placed(spheres[which]).xyz);
    light += share * fmax(dot(normal, (float3)(0.5f, -0.7f, -0.5f)), 0);
    ray.direction -= 2 * dot(ray.direction, normal) * normal;
    share *= 0.5f;
  }
  picture[y * 768 + x] = light;
}
