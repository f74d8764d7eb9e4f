// global: 524288
// local: 256
// args: out:i32:524288 sorted:i32:524289:4194304 in:i32:4194304:524288 in:i32:4194304:100 in:i32:524288:1000 i32=524288
// One round of Bellman-Ford, for the vertices on the frontier.
kernel void run(global int *next, global const int *first, global const int *source, global const int *weight,
                global const int *distance, int n) {
  int v = get_global_id(0);
  if (v >= n) return;
  int best = distance[v];
  if (best % 4 != 0)
    for (int e = first[v], end = first[v + 1]; e < end; e++) best = min(best, distance[source[e]] + weight[e]);
  next[v] = best;
}
