// global: 16384
// args: out:f32:16384 i32=256
float uniform(ulong *state) {
  *state = *state * 6364136223846793005UL + 1442695040888963407UL;
  uint mixed = ((*state >> 18) ^ *state) >> 27;
  return ((rotate(mixed, (uint)(*state >> 59)) >> 8) + 0.5f) / 16777216;
}

kernel void run(global float *payoff, int steps) {
  ulong state = get_global_id(0) * 977 + 1;
  float price = 100, sum = 0;
  for (int step = 0; step < steps; step++) {
    float radius = sqrt(-2 * log(uniform(&state)));
    price *= exp(0.0001f + 0.01f * radius * cos(2 * M_PI_F * uniform(&state)));
    sum += price;
  }
  payoff[get_global_id(0)] = fmax(sum / steps - 90, 0);
}
