// global: 2048 1024
// args: out:u8:8388608 in:u8:8388608 i32=2048 i32=1024
#define ORDER(a, b) { uchar4 low = min(v[a], v[b]); v[b] = max(v[a], v[b]); v[a] = low; }
kernel void run(global uchar4 *out, global const uchar4 *in, int w, int h) {
  int x = get_global_id(0), y = get_global_id(1);
  uchar4 v[9];
  for (int i = 0; i < 9; i++) v[i] = in[clamp(y + i / 3 - 1, 0, h - 1) * w + clamp(x + i % 3 - 1, 0, w - 1)];
  for (int pass = 0; pass < 5; pass++)
    for (int i = 0; i < 8 - pass; i++) ORDER(i, i + 1)
  out[y * w + x] = v[4];
}
