// global: 8192
// local: 64
// args: out:i32:8192 in:u8:1048576:4 in:u8:96:4 i32=128 i32=96
// Smith-Waterman scores of many reads against one query.
kernel void run(global int *score, global const uchar *reads, global const uchar *query, int length, int query_length) {
  int id = get_global_id(0), best = 0;
  short row[128];
  for (int j = 0; j < query_length; j++) row[j] = 0;
  for (int i = 0; i < length; i++) {
    uchar base = reads[id * length + i];
    int diagonal = 0, left = 0;
    for (int j = 0; j < query_length; j++) {
      int up = row[j];
      left = max(max(diagonal + (base == query[j] ? 2 : -1), 0), max(up, left) - 1);
      diagonal = up;
      row[j] = left;
      best = max(best, left);
    }
  }
  score[id] = best;
}
