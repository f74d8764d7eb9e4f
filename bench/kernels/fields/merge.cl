// global: 1048576
// local: 256
// args: out:u32:1048576 in:u32:1048576 sorted:u32:262144 i32=262144
// Ranks each key in a sorted run, as a parallel merge does.
kernel void run(global uint *rank, global const uint *keys, global const uint *run, int n) {
  uint key = keys[get_global_id(0)];
  int low = 0, high = n;
  while (low < high) {
    int middle = (low + high) / 2;
    if (run[middle] < key) low = middle + 1;
    else high = middle;
  }
  rank[get_global_id(0)] = low;
}
