// {"work_dim":1,"offset":[250,0,0],"global":[66,1,1],"local":[33,1,1],"scalars":[4294967035,3,20],"options":"","width":8,"isa":null,"any_range":false,"interruptible":false}
// Each index has stride 1 until it wraps in the middle of a vector.
kernel void k(global const uint* in, global uint* out0, global uint* out1, global uint* results, global uint* sums,
              local uint* lent, uint p0, int p1, int p2) {
  int x = get_global_id(0);
  uint wrapped = x + p0;
  out0[x] = in[(uchar)x] + in[200 + (char)(x - 128)] + in[(ushort)(x - 259)];
  out1[x] = wrapped < p2 ? in[wrapped] : 1;
}
