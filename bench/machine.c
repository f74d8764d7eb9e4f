// Prints, as JSON, what all cores together can do at best: fused multiply-adds, and copying memory.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if defined(__AVX512F__)
typedef float Vector __attribute__((vector_size(64)));
#elif defined(__AVX__)
typedef float Vector __attribute__((vector_size(32)));
#else
typedef float Vector __attribute__((vector_size(16)));
#endif

enum { CHAINS = 12, STEPS = 1 << 24, COPIED_BYTES = 256 << 20, TRIES = 5 };

static volatile float seed = 0.5f, sink;

static double flops(void) {
  double start = omp_get_wtime();
#pragma omp parallel
  {
    Vector factor = (Vector){0} + seed, chains[CHAINS];
    for (int c = 0; c < CHAINS; c++) chains[c] = factor * (float)c;
    for (int step = 0; step < STEPS; step++) {
#pragma GCC unroll 12
      for (int c = 0; c < CHAINS; c++) chains[c] = chains[c] * factor + factor;
    }
    for (int c = 0; c < CHAINS; c++) sink = chains[c][0];
  }
  return 2.0 * STEPS * CHAINS * (sizeof(Vector) / sizeof(float)) * omp_get_max_threads() / (omp_get_wtime() - start);
}

static double bandwidth(char *to, const char *from) {
  double start = omp_get_wtime();
#pragma omp parallel
  {
    size_t share = COPIED_BYTES / omp_get_num_threads(), first = share * omp_get_thread_num();
    memcpy(to + first, from + first, share);
  }
  return 2.0 * COPIED_BYTES / (omp_get_wtime() - start);
}

int main(void) {
  char *from = malloc(COPIED_BYTES), *to = malloc(COPIED_BYTES);
  if (!from || !to) return 1;
  memset(from, 1, COPIED_BYTES);
  double best_flops = 0, best_bandwidth = 0;
  for (int try = 0; try < TRIES; try++) {
    double rate = flops(), copied = bandwidth(to, from);
    if (rate > best_flops) best_flops = rate;
    if (copied > best_bandwidth) best_bandwidth = copied;
  }
  printf("{\"gflops\": %.1f, \"gigabytes_per_second\": %.1f}\n", best_flops / 1e9, best_bandwidth / 1e9);
  return to[COPIED_BYTES / 2] != 1;
}
