typedef struct { uint steps; float2 span; } Walk;

uint successor(uint n) {
    uint next = n % 2 ? 3 * n + 1 : n / 2;
    return next;
}

// Each group adds up how many steps its numbers take to reach 1.
kernel void collatz(global uint *totals) {
    local uint steps[8];
    uint n = get_global_id(0) % 1000 + 1;
    Walk walk = {0, (float2)(n, n)};
    while (n != 1) {
        n = successor(n);
        walk.span.y = fmax(walk.span.y, n);
        walk.steps++;
    }
    steps[get_local_id(0)] = walk.steps;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) {
        for (int n = 0; n < 8; n++)
            totals[get_group_id(0)] += steps[n];
    }
}
