// Prints, as JSON, the fixed costs of the first platform in seconds, and the peak memory of a small program in bytes.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { REPEATS = 20000, COUNTERS = 64 };

#define REQUIRE(condition) \
  if (!(condition)) return fprintf(stderr, "failed: %s\n", #condition), 1

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec + 1e-9 * now.tv_nsec;
}

static long peak_bytes(long process) {
  char line[256];
  long kilobytes = 0;
  snprintf(line, sizeof line, "/proc/%ld/status", process);
  FILE *status = fopen(line, "r");
  while (status && fgets(line, sizeof line, status)) sscanf(line, "VmHWM: %ld", &kilobytes);
  if (status) fclose(status);
  return 1024 * kilobytes;
}

// Softwarp's compiler is no child of the process that it serves, but has that process's id as its argument.
static long peak_bytes_of_compilers(void) {
  long total = 0;
  glob_t lists = {0};
  glob("/proc/[0-9]*/cmdline", 0, NULL, &lists);
  for (size_t i = 0; i < lists.gl_pathc; i++) {
    char words[4096] = {0};
    FILE *list = fopen(lists.gl_pathv[i], "r");
    size_t length = list ? fread(words, 1, sizeof words - 2, list) : 0;
    if (list) fclose(list);
    if (length && strstr(words, "softwarp-compiler") && atol(words + strlen(words) + 1) == getpid())
      total += peak_bytes(atol(lists.gl_pathv[i] + strlen("/proc/")));
  }
  return total;
}

static long peak_bytes_with_children(void) {
  long total = peak_bytes(getpid()), child;
  glob_t lists = {0};
  glob("/proc/self/task/*/children", 0, NULL, &lists);
  for (size_t i = 0; i < lists.gl_pathc; i++) {
    FILE *list = fopen(lists.gl_pathv[i], "r");
    while (list && fscanf(list, "%ld", &child) == 1) total += peak_bytes(child);
    if (list) fclose(list);
  }
  return total;
}

int main(void) {
  double start = seconds();
  const char *text = "kernel void count(global uint *counters) { counters[get_global_id(0)]++; }";
  const size_t range = COUNTERS;
  cl_uint counters[COUNTERS] = {0};
  cl_platform_id platform;
  cl_device_id device;
  REQUIRE(!clGetPlatformIDs(1, &platform, NULL) && !clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &text, NULL, NULL);
  REQUIRE(!clBuildProgram(program, 1, &device, "", NULL, NULL));
  cl_kernel kernel = clCreateKernel(program, "count", NULL);
  cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof counters, counters, NULL);
  REQUIRE(!clSetKernelArg(kernel, 0, sizeof buffer, &buffer));

  // The first result, launches that are each waited for, and launches that are waited for together.
  double times[3];
  long memory = 0;
  for (int phase = 0; phase < 3; phase++) {
    int launches = phase ? REPEATS : 1;
    for (int i = 1; i <= launches; i++) {
      REQUIRE(!clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &range, NULL, 0, NULL, NULL));
      if (phase == 1 || i == launches) REQUIRE(!clFinish(queue));
    }
    times[phase] = (seconds() - start) / launches;
    if (phase == 0) memory = peak_bytes_with_children() + peak_bytes_of_compilers();
    start = seconds();
  }
  REQUIRE(!clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof counters, counters, 0, NULL, NULL));
  for (int i = 0; i < COUNTERS; i++) REQUIRE(counters[i] == 2 * REPEATS + 1);
  printf("{\"first_result\": %g, \"round_trip\": %g, \"queued\": %g, \"memory\": %ld}\n", times[0], times[1], times[2],
         memory);
}
