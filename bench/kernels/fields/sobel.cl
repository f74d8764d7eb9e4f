// global: 3072 2048
// local: 16 16
// args: out:u8:6291456 in:u8:6291456 i32=3072 i32=2048
kernel void run(global uchar *out, global const uchar *in, int w, int h) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x < 1 || y < 1 || x >= w - 1 || y >= h - 1) return;
  global const uchar *p = in + y * w + x;
  int gx = p[-w + 1] + 2 * p[1] + p[w + 1] - p[-w - 1] - 2 * p[-1] - p[w - 1];
  int gy = p[w - 1] + 2 * p[w] + p[w + 1] - p[-w - 1] - 2 * p[-w] - p[-w + 1];
  out[y * w + x] = min(abs(gx) + abs(gy), 255u);
}
