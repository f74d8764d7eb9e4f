// global: 256 256 128
// local: 8 8 4
// args: out:f64:8388608 in:f64:8388608 i32=256 i32=128
kernel void run(global double *next, global const double *t, int n, int depth) {
  int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2), i = (z * n + y) * n + x;
  double here = t[i];
  double west = x > 0 ? t[i - 1] : here, east = x < n - 1 ? t[i + 1] : here;
  double north = y > 0 ? t[i - n] : here, south = y < n - 1 ? t[i + n] : here;
  double below = z > 0 ? t[i - n * n] : here, above = z < depth - 1 ? t[i + n * n] : here;
  next[i] = here + 0.1 * (west + east + north + south + below + above - 6 * here);
}
