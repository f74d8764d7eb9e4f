// Two overruns, for the checker's test.
#include <sycl/sycl.hpp>

int main() {
    sycl::queue queue{sycl::gpu_selector_v};
    int *shared = sycl::malloc_shared<int>(100, queue);
    queue.parallel_for(128, [=](sycl::id<1> i) {
        shared[i] = 1;
    }).wait();
    sycl::free(shared, queue);

    sycl::buffer<float> buffer{64};
    queue.submit([&](sycl::handler &handler) {
        sycl::accessor out{buffer, handler, sycl::write_only};
        handler.parallel_for(64, [=](sycl::id<1> i) {
            out[i + 1] = 2;
        });
    }).wait();
}
