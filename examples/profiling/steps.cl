// Each kernel counts the Collatz steps of a square table of numbers,
// and writes the counts transposed.
uint steps_to_one(uint n) {
  uint steps = 0;
  while (n > 1) {
    n = n % 2 ? 3 * n + 1 : n / 2;
    steps++;
  }
  return steps;
}

kernel void direct(global const uint *in, global uint *out) {
  uint x = get_global_id(0), y = get_global_id(1);
  uint size = get_global_size(0);
  uint n = in[y * size + x] % 1000;
  out[x * size + y] = steps_to_one(n);
}

// For groups of 32 x 32.
kernel void tiled(global const uint *in, global uint *out) {
  local uint tile[32][32];
  uint x = get_local_id(0), y = get_local_id(1);
  uint left = get_group_id(0) * 32, top = get_group_id(1) * 32;
  uint size = get_global_size(0);
  uint n = in[(top + y) * size + left + x] % 1000;
  tile[y][x] = steps_to_one(n);
  barrier(CLK_LOCAL_MEM_FENCE);
  out[(left + y) * size + top + x] = tile[x][y];
}
