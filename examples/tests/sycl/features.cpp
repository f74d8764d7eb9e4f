// The parts of SYCL that ask more of a platform than plain kernels do. The argument names the one to check.
#include <sycl/sycl.hpp>

#include <cassert>
#include <complex>
#include <iostream>
#include <map>
#include <numeric>

using namespace sycl;
namespace experimental = ext::oneapi::experimental;

constexpr int count = 128;
constexpr specialization_id<int> factor(1);

template <typename Expected> bool all_are(const int *values, Expected expected) {
    for (int index = 0; index < count; index++)
        if (values[index] != expected(index)) {
            std::cout << "value " << index << " is " << values[index] << ", not " << expected(index) << '\n';
            return false;
        }
    return true;
}

template <int size> bool sub_groups_of(queue &gpu, int *values) {
    gpu.parallel_for(nd_range<1>(count, count), [=](nd_item<1> item) [[sycl::reqd_sub_group_size(size)]] {
        auto group = item.get_sub_group();
        int id = item.get_global_id(0), next = shift_group_left(group, id, 1);
        values[id] = reduce_over_group(group, 1, plus<>()) + 100 * permute_group_by_xor(group, id, 1);
        values[id] += id % size == size - 1 ? 0 : 100000 * next;
    }).wait();
    return all_are(values, [](int id) { return size + 100 * (id ^ 1) + (id % size == size - 1 ? 0 : 100000 * (id + 1)); });
}

bool sub_groups(queue &gpu, int *values) {
    return sub_groups_of<8>(gpu, values) && sub_groups_of<16>(gpu, values) && sub_groups_of<32>(gpu, values) &&
           sub_groups_of<64>(gpu, values);
}

bool collectives(queue &gpu, int *values) {
    gpu.parallel_for(nd_range<1>(count, 64), [=](nd_item<1> item) {
        auto group = item.get_group();
        int lane = item.get_local_id(0);
        int least = exclusive_scan_over_group(group, int8_t(-lane), minimum<int8_t>());
        int product = reduce_over_group(group, lane < 3 ? 2 : 1, multiplies<>());
        values[item.get_global_id(0)] = least + 1000 * product + 10000 * group_broadcast(group, short(lane), 5);
    }).wait();
    return all_are(values, [](int id) { return 58000 + (id % 64 == 0 ? 127 : 1 - id % 64); });
}

bool blocks(queue &gpu, int *values) {
    std::iota(values, values + count, 0);
    gpu.parallel_for(nd_range<1>(32, 32), [=](nd_item<1> item) [[sycl::reqd_sub_group_size(32)]] {
        auto striped = experimental::properties(experimental::data_placement_striped, experimental::contiguous_memory,
                                                experimental::full_group);
        int4 column;
        experimental::group_load(item.get_sub_group(), values, column, striped);
        experimental::group_store(item.get_sub_group(), column * int4(1, 2, 3, 4), values, striped);
    }).wait();
    return all_are(values, [](int id) { return id * (id / 32 + 1); });
}

bool reals(queue &gpu, int *values) {
    float *totals = new (values) float[3]{};
    gpu.parallel_for(64, [=](id<1> index) {
        using Total = atomic_ref<float, memory_order::relaxed, memory_scope::device>;
        Total{totals[0]} += float(ext::oneapi::bfloat16(256.0f + index[0]));
        Total{totals[1]}.fetch_max(std::abs(std::complex<float>(3, 4) * float(index[0])));
    }).wait();
    // Odd numbers round to the even neighbour, as many up as down.
    return totals[0] == 64 * 256 + 2016 && std::abs(totals[1] - 315) < 1e-3f;
}

bool constants(queue &gpu, int *values) {
    gpu.submit([&](handler &handler) {
        handler.set_specialization_constant<factor>(7);
        handler.parallel_for(count, [=](item<1> item, kernel_handler kernel) {
            values[item] = item.get_linear_id() * kernel.get_specialization_constant<factor>();
        });
    }).wait();
    return all_are(values, [](int id) { return 7 * id; });
}

bool globals(queue &gpu, int *values);

bool images(queue &gpu, int *) {
    std::vector<float4> pixels, result(16);
    for (int index = 0; index < 16; index++) pixels.emplace_back(index, 0, 0, 1);
    {
        image<2> source(pixels.data(), image_channel_order::rgba, image_channel_type::fp32, {4, 4});
        image<2> target(result.data(), image_channel_order::rgba, image_channel_type::fp32, {4, 4});
        gpu.submit([&](handler &handler) {
            auto in = source.get_access<float4, access::mode::read>(handler);
            auto out = target.get_access<float4, access::mode::write>(handler);
            sampler linear(coordinate_normalization_mode::unnormalized, addressing_mode::clamp_to_edge, filtering_mode::linear);
            handler.parallel_for(range<2>(4, 4), [=](item<2> item) {
                int2 at(item[0], item[1]);
                out.write(at, in.read(at) + in.read(float2(1, 1), linear) * float(in.get_range()[0]));
            });
        });
    }
    return result[6].x() == 6 + 2.5f * 4;
}

bool printing(queue &gpu, int *) {
    gpu.submit([&](handler &handler) {
        stream out(1024, 128, handler);
        handler.single_task([=] {
            experimental::printf("printf %d %.1f %s\n", 7, 1.5f, "text");
            out << "stream " << int2(3, 4) << endl;
        });
    }).wait();
    return true;
}

bool assertion(queue &gpu, int *values) {
    gpu.parallel_for(count, [=](id<1> index) {
        assert(index[0] != 37);
        values[index] = 1;
    }).wait_and_throw();
    return true;
}

int main(int, char **arguments) {
    std::map<std::string, bool (*)(queue &, int *)> checks = {
        {"sub_groups", sub_groups}, {"collectives", collectives}, {"blocks", blocks},
        {"reals", reals},           {"constants", constants},     {"globals", globals},
        {"images", images},         {"printing", printing},       {"assertion", assertion},
    };
    queue gpu(gpu_selector_v);
    return checks.at(arguments[1])(gpu, malloc_shared<int>(count, gpu)) ? 0 : 1;
}
