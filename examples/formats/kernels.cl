// Each kernel turns the words of `in` into as many words of `out`, in groups of 64. All results are exact.

constant uchar PRIMES[] = {2, 3, 5, 7, 11, 13, 17, 19};
constant char GREETING[] = "constant text";

kernel void control_flow(global const uint *in, global uint *out) {
  size_t i = get_global_id(0);
  uint x = in[i] % 1000, steps = 0;
  if (x < 20)
    return;
  while (x != 1) {
    switch (PRIMES[x % 8]) {
    case 17: x /= 6; break;
    case 7: steps += 7;
    case 3:
    case 13:
    case 19: x = 3 * x + 1; break;
    default: x /= 2; continue;
    }
    if (++steps > 90)
      break;
  }
  out[i] = steps * 1024 + x;
}

kernel void local_memory(global const uint *in, global uint *out) {
  local uint sums[64], counts[8];
  size_t own = get_local_id(0);
  sums[own] = in[get_global_id(0)];
  if (own < 8)
    counts[own] = 0;
  for (uint distance = 1; distance < 64; distance *= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    uint earlier = own >= distance ? sums[own - distance] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    sums[own] += earlier;
  }
  atomic_inc(&counts[sums[own] % 8]);
  barrier(CLK_LOCAL_MEM_FENCE);
  out[get_global_id(0)] = sums[own] ^ counts[own % 8];
}

typedef struct {
  uchar tag;
  ulong wide;
  short parts[5];
} Record;

Record changed(Record record, uint x) {
  record.parts[x % 5] = x;
  record.wide = record.wide * x + record.tag++;
  return record;
}

kernel void structs(global const uint *in, global uint *out) {
  size_t i = get_global_id(0);
  Record first = {3, 1, {1, 2, 3, 4, 5}}, second = changed(changed(first, in[i]), in[i] >> 8);
  out[i] = (second.wide >> 20) + second.parts[i % 5] + first.parts[in[i] % 5] + second.tag;
}

kernel void tables(global const uint *in, global uint *out) {
  size_t i = get_global_id(0);
  uint own[16];
  for (int j = 0; j < 16; j++)
    own[j] = in[i] * PRIMES[(in[i] >> j) % 8];
  out[i] = own[in[i] % 16] + GREETING[i % sizeof GREETING];
}

kernel void vectors(global const uint *in, global uint *out) {
  size_t i = get_global_id(0);
  uint4 words = vload4(i / 4, in);
  uchar4 bytes = add_sat(as_uchar4(in[i]).wzyx, convert_uchar4_sat(words >> 23));
  int3 chosen = select(as_int4(words).xyz, convert_int3(bytes.xyz), words.yzw > words.xyz);
  chosen.zx = rotate(chosen.xy, (int2)(5, 9));
  out[i] = chosen.x + mul_hi(chosen.y, chosen.z) + popcount(as_uint(bytes)) + clz(in[i]);
}

kernel void reals(global const uint *in, global uint *out) {
  size_t i = get_global_id(0);
  float x = (float)(in[i] % 4096) / 16, whole;
  int exponent;
  float parts = fract(x, &whole) + frexp(whole, &exponent);
  double wide = fma((double)x, (double)in[i], 0.25);
  out[i] = convert_int_rtp(fmin(parts * 4096, 5000.0f)) + exponent + (uint)(ulong)floor(wide);
}
