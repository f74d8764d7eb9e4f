// global: 4096
// local: 64
// args: out:f32:4096 in:f32:8388608 in:f32:2048 i32=2048
// A dense layer: each work-item walks along its own row.
kernel void run(global float *y, global const float *matrix, global const float *x, int columns) {
  int row = get_global_id(0);
  float sum = 0;
  for (int c = 0; c < columns; c++) sum += matrix[row * columns + c] * x[c];
  y[row] = sum;
}
