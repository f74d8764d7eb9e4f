// Runs one kernel of a batch, with a coroutine for each work-item of the range.
//
// A work-item runs until it ends, gives way in a loop, or has to meet others. A group meets when all of it has arrived
// or ended. Of a sub-group, those that wait at the earliest line meet, so a branch goes on before what follows it.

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

const size_t STACK_BYTES = 1 << 16;
const uint ROUNDS_PER_TURN = 8;

// At a fence, a work-item waits only for those of its sub-group that are not in a loop that waits.
enum State { ready, at_fence, at_sub_group, at_work_group, ended };

struct Group {
  size_t id[3], size[3], first_item, item_count;
};

struct Item {
  ucontext_t context;
  Group* group;
  State state;
  uint rounds;
  // Where it waits, and what it brings.
  int line;
  ulong offer;
  // The same as of the last meeting, which stay while those who met go on.
  bool has_met;
  ulong offered;
};

Launch launch;
Group groups[MAX_ITEMS];
Item items[MAX_ITEMS];
size_t group_count, current;
ucontext_t scheduler;
alignas(128) char stacks[MAX_ITEMS][STACK_BYTES], local_arguments[MAX_ITEMS][LOCAL_BYTES];
char* buffers;

// Takes the type of whichever pointer a kernel asks for.
struct Argument {
  char* address;
  template <class T> operator T*() { return (T*)address; }
};

Group& group() { return *items[current].group; }
size_t group_index() { return &group() - groups; }
size_t group_end() { return group().first_item + group().item_count; }
Argument local_argument() { return {local_arguments[group_index()]}; }

// One coordinate of the point with this linear index.
size_t coordinate(size_t index, const size_t* sizes, uint d) {
  for (uint lower = 0; lower < d; lower++) index /= sizes[lower];
  return index % sizes[d];
}

size_t get_global_offset(uint d) { return launch.offset[d]; }
size_t get_global_size(uint d) { return launch.global_size[d]; }
size_t get_local_size(uint d) { return group().size[d]; }
size_t get_num_groups(uint d) { return (launch.global_size[d] + launch.local_size[d] - 1) / launch.local_size[d]; }
size_t get_group_id(uint d) { return group().id[d]; }
size_t get_local_linear_id() { return current - group().first_item; }
size_t get_local_id(uint d) { return coordinate(get_local_linear_id(), group().size, d); }
size_t get_global_id(uint d) { return launch.offset[d] + group().id[d] * launch.local_size[d] + get_local_id(d); }
uint get_sub_group_id() { return get_local_linear_id() / launch.sub_group_size; }
uint get_sub_group_local_id() { return get_local_linear_id() % launch.sub_group_size; }
size_t sub_group_start() { return current - get_sub_group_local_id(); }
uint get_sub_group_size() { return min<size_t>(launch.sub_group_size, group_end() - sub_group_start()); }

template <class T> T* to_global(T* pointer) {
  return (char*)pointer >= buffers && (char*)pointer < buffers + BUFFER_BYTES ? pointer : nullptr;
}

void suspend(State state, int line, ulong offer) {
  Item& item = items[current];
  item.state = state;
  item.line = line;
  item.offer = offer;
  swapcontext(&item.context, &scheduler);
}

void give_way() {
  if (++items[current].rounds % ROUNDS_PER_TURN == 0) suspend(ready, 0, 0);
}

#define LINE int line = __builtin_LINE()
void barrier(int) { suspend(at_work_group, 0, 0); }
void sub_group_barrier(int, LINE) { suspend(at_sub_group, line, 0); }
void mem_fence(int, LINE) { suspend(at_fence, line, 0); }

enum Scope { sub_group, work_group };
enum Extent { reduce, scan_inclusive, scan_exclusive };
enum Combiner { by_add, by_mul, by_min, by_max, by_and, by_or, by_xor };

template <class T> T combine(Scope scope, Extent extent, Combiner by, T value, LINE) {
  suspend(scope == sub_group ? at_sub_group : at_work_group, line, value);
  size_t first = scope == sub_group ? sub_group_start() : group().first_item;
  size_t end = scope == sub_group ? first + get_sub_group_size() : group_end();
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
  suspend(at_sub_group, line, value);
  return T(items[sub_group_start() + from].offered);
}
template <class T> T sub_group_broadcast(T value, uint from, LINE) { return sub_group_shuffle(value, from, line); }
template <class T> T sub_group_broadcast_first(T value, LINE) {
  suspend(at_sub_group, line, value);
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
  items[current].state = ended;
}

void create_items() {
  size_t counts[3] = {get_num_groups(0), get_num_groups(1), get_num_groups(2)}, next = 0;
  group_count = counts[0] * counts[1] * counts[2];
  for (size_t index = 0; index < group_count; index++) {
    Group& group = groups[index];
    for (int d = 0; d < 3; d++) {
      group.id[d] = coordinate(index, counts, d);
      group.size[d] = min(launch.local_size[d], launch.global_size[d] - group.id[d] * launch.local_size[d]);
    }
    group.first_item = next;
    group.item_count = group.size[0] * group.size[1] * group.size[2];
    for (; next < group.first_item + group.item_count; next++) {
      ucontext_t& context = items[next].context;
      getcontext(&context);
      context.uc_stack.ss_sp = stacks[next];
      context.uc_stack.ss_size = STACK_BYTES;
      context.uc_link = &scheduler;
      makecontext(&context, run_item, 0);
      items[next].group = &group;
    }
  }
}

// Some adjacent work-items.
struct Team {
  size_t first, end;

  bool has(State state) {
    for (size_t i = first; i < end; i++)
      if (items[i].state == state) return true;
    return false;
  }

  // Gives a turn to those that are in this state at the earliest line.
  void resume(State state) {
    int earliest = greatest<int>;
    for (size_t i = first; i < end; i++)
      if (items[i].state == state) earliest = min(earliest, items[i].line);
    for (size_t i = first; i < end; i++) {
      items[i].has_met = items[i].state == state && items[i].line == earliest;
      items[i].offered = items[i].offer;
    }
    for (current = first; current < end; current++)
      if (items[current].has_met) swapcontext(&scheduler, &items[current].context);
  }
};

// Gives whether the group goes on.
bool take_turn(const Group& group) {
  Team all = {group.first_item, group.first_item + group.item_count};
  for (size_t first = all.first; first < all.end; first += launch.sub_group_size) {
    Team sub_group = {first, min(all.end, first + launch.sub_group_size)};
    sub_group.resume(ready);
    sub_group.resume(at_fence);
    if (!sub_group.has(ready) && !sub_group.has(at_fence)) sub_group.resume(at_sub_group);
  }
  if (all.has(ready) || all.has(at_fence) || all.has(at_sub_group)) return true;
  if (!all.has(at_work_group)) return false;
  all.resume(at_work_group);
  return true;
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
  create_items();
  for (bool goes_on = true; goes_on;) {
    goes_on = false;
    for (size_t index = 0; index < group_count; index++) goes_on |= take_turn(groups[index]);
  }
  return fwrite(buffers + INPUT_BYTES, BUFFER_BYTES - INPUT_BYTES, 1, stdout) == 1 ? EXIT_SUCCESS : EXIT_FAILURE;
}

#define kernel
#define global
#define local
#define private
#define restrict
#define constant const
