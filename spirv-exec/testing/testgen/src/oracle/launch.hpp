// Runs one kernel of a batch: group by group, with a coroutine for each work-item.
//
// A work-item runs until it ends or comes to a barrier or a collective function. When none can run, those that wait
// at the earliest line meet there. So the work-items in a branch go on before those that wait behind it.

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

namespace cl {

struct Launch {
  void (*call)();
  uint sub_group_size;
  size_t offset[3], global_size[3], local_size[3];
};

const int ENDED = 1 << 30;
const size_t STACK_BYTES = 1 << 16;

struct Item {
  ucontext_t context;
  // Where it waits, and what it brings.
  int line;
  ulong offer;
  // The same as of the last meeting, which stay while those who met go on.
  bool has_met;
  ulong offered;
};

Launch launch;
size_t group_id[3], group_size[3], item_count, current;
Item items[MAX_GROUP];
ucontext_t scheduler;
alignas(128) char stacks[MAX_GROUP][STACK_BYTES], local_argument[LOCAL_BYTES];
char* buffers;

// Takes the type of whichever pointer a kernel asks for.
struct Argument {
  char* address;
  template <class T> operator T*() { return (T*)address; }
};

size_t get_global_offset(uint d) { return launch.offset[d]; }
size_t get_global_size(uint d) { return launch.global_size[d]; }
size_t get_local_size(uint d) { return group_size[d]; }
size_t get_num_groups(uint d) { return (launch.global_size[d] + launch.local_size[d] - 1) / launch.local_size[d]; }
size_t get_group_id(uint d) { return group_id[d]; }
size_t get_local_linear_id() { return current; }
size_t get_local_id(uint d) {
  size_t rest = current;
  for (uint lower = 0; lower < d; lower++) rest /= group_size[lower];
  return rest % group_size[d];
}
size_t get_global_id(uint d) { return launch.offset[d] + group_id[d] * launch.local_size[d] + get_local_id(d); }
uint get_sub_group_id() { return current / launch.sub_group_size; }
uint get_sub_group_local_id() { return current % launch.sub_group_size; }
size_t sub_group_start() { return current - get_sub_group_local_id(); }
uint get_sub_group_size() { return min<size_t>(launch.sub_group_size, item_count - sub_group_start()); }

template <class T> T* to_global(T* pointer) {
  return (char*)pointer >= buffers && (char*)pointer < buffers + BUFFER_BYTES ? pointer : nullptr;
}

void meet(int line, ulong offer) {
  items[current].line = line;
  items[current].offer = offer;
  swapcontext(&items[current].context, &scheduler);
}

#define LINE int line = __builtin_LINE()
void barrier(int, LINE) { meet(line, 0); }
void sub_group_barrier(int, LINE) { meet(line, 0); }

enum Scope { sub_group, work_group };
enum Extent { reduce, scan_inclusive, scan_exclusive };
enum Combiner { by_add, by_mul, by_min, by_max, by_and, by_or, by_xor };

template <class T> T combine(Scope scope, Extent extent, Combiner by, T value, LINE) {
  meet(line, value);
  size_t first = scope == sub_group ? sub_group_start() : 0;
  size_t end = scope == sub_group ? first + get_sub_group_size() : item_count;
  if (extent != reduce) end = current + (extent == scan_inclusive);
  const T identities[] = {0, 1, T(greatest<T>), T(least<T>), T(-1), 0, 0};
  T a = identities[by];
  for (size_t other = first; other < end; other++) {
    T b = T(items[other].offered);
    const T results[] = {T(ulong(a) + b), T(ulong(a) * b), min(a, b), max(a, b), T(a & b), T(a | b), T(a ^ b)};
    if (items[other].has_met) a = results[by];
  }
  return a;
}

template <class T> T sub_group_shuffle(T value, uint from, LINE) {
  meet(line, value);
  return T(items[sub_group_start() + from].offered);
}
template <class T> T sub_group_broadcast(T value, uint from, LINE) { return sub_group_shuffle(value, from, line); }
template <class T> T sub_group_broadcast_first(T value, LINE) {
  meet(line, value);
  size_t first = sub_group_start();
  while (!items[first].has_met) first++;
  return T(items[first].offered);
}
int sub_group_elect(LINE) { return sub_group_broadcast_first(current, line) == current; }
int sub_group_any(int holds, LINE) { return combine(sub_group, reduce, by_or, int(holds != 0), line); }
int sub_group_all(int holds, LINE) { return !sub_group_any(!holds, line); }
uint4 sub_group_ballot(int holds, LINE) {
  ulong mask = combine(sub_group, reduce, by_or, ulong(holds != 0) << get_sub_group_local_id(), line);
  return uint4(uint(mask), uint(mask >> 32), 0, 0);
}

void run_item() {
  launch.call();
  items[current].line = ENDED;
}

void run_group() {
  for (int d = 0; d < 3; d++)
    group_size[d] = min(launch.local_size[d], launch.global_size[d] - group_id[d] * launch.local_size[d]);
  item_count = group_size[0] * group_size[1] * group_size[2];
  for (size_t i = 0; i < item_count; i++) {
    ucontext_t& context = items[i].context;
    getcontext(&context);
    context.uc_stack.ss_sp = stacks[i];
    context.uc_stack.ss_size = STACK_BYTES;
    context.uc_link = &scheduler;
    makecontext(&context, run_item, 0);
    items[i].line = 0;
  }
  for (int earliest = 0; earliest != ENDED;) {
    for (size_t i = 0; i < item_count; i++) {
      items[i].has_met = items[i].line == earliest;
      items[i].offered = items[i].offer;
    }
    for (current = 0; current < item_count; current++)
      if (items[current].has_met) swapcontext(&scheduler, &items[current].context);
    earliest = ENDED;
    for (size_t i = 0; i < item_count; i++) earliest = min(earliest, items[i].line);
  }
}

extern const Launch launches[];

}  // namespace cl

// Takes the file with the buffers' contents and the number of a launch, and prints the output buffers.
int main(int, char** arguments) {
  using namespace cl;
  alarm(60);
  buffers = (char*)mmap(0, BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE, open(arguments[1], O_RDONLY), 0);
  if (buffers == MAP_FAILED) return perror(arguments[1]), EXIT_FAILURE;
  launch = launches[atoi(arguments[2])];
  for (group_id[2] = 0; group_id[2] < get_num_groups(2); group_id[2]++)
    for (group_id[1] = 0; group_id[1] < get_num_groups(1); group_id[1]++)
      for (group_id[0] = 0; group_id[0] < get_num_groups(0); group_id[0]++) run_group();
  return fwrite(buffers + INPUT_BYTES, BUFFER_BYTES - INPUT_BYTES, 1, stdout) == 1 ? EXIT_SUCCESS : EXIT_FAILURE;
}

#define kernel
#define global
#define local
#define private
#define restrict
#define constant const
