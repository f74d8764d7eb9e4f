// global: 4194304
// local: 256
// args: out:i32:4194304 in:i32:4194304:2 u32=2048
// A cellular automaton on a torus, with coordinates taken from a flat id.
kernel void run(global int *next, global const int *cells, uint side) {
  uint i = get_global_id(0), x = i % side, y = i / side;
  int around = 0;
  for (int dy = -1; dy <= 1; dy++)
    for (int dx = -1; dx <= 1; dx++) around += cells[(y + side + dy) % side * side + (x + side + dx) % side];
  next[i] = around == 3 || (around == 4 && cells[i]);
}
