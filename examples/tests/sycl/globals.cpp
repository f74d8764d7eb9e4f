// Device globals. They have a file, and so a module, of their own: for the kernel and for a copy, DPC++ would build
// two programs from the module of features.cpp, each with its own variables.
#include <sycl/sycl.hpp>

using namespace sycl;
namespace experimental = ext::oneapi::experimental;

experimental::device_global<int[4]> shared_table;
experimental::device_global<int[4], decltype(experimental::properties(experimental::device_image_scope))> image_table;

bool globals(queue &gpu, int *) {
    int first[4] = {1, 2, 3, 4}, second[4] = {10, 20, 30, 40};
    gpu.copy(first, shared_table).wait();
    gpu.copy(second, image_table).wait();
    gpu.parallel_for(4, [=](id<1> index) { std::swap(shared_table[index[0]], image_table.get()[index[0]]); }).wait();
    gpu.copy(shared_table, first).wait();
    gpu.copy(image_table, second, 1, 2).wait();
    return first[3] == 40 && second[0] == 3 && second[1] == 20;
}
