// Spreads heat over a plate on whatever SYCL calls a GPU, and checks the result against the host.
//
//     icpx -fsycl -O2 heat.cpp -o heat
//     softwarp run -- ./heat
#include <sycl/sycl.hpp>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <vector>

constexpr int side = 256, tile_side = 16, steps = 50;

float diffuse(float centre, float north, float south, float west, float east) {
    return centre + 0.2f * (north + south + west + east - 4 * centre);
}

// The edges are insulated.
int inside(int coordinate) { return std::clamp(coordinate, 0, side - 1); }

void step_on_device(sycl::queue &queue, sycl::buffer<float, 2> &before, sycl::buffer<float, 2> &after) {
    queue.submit([&](sycl::handler &handler) {
        sycl::accessor in(before, handler, sycl::read_only);
        sycl::accessor out(after, handler, sycl::write_only, sycl::no_init);
        sycl::local_accessor<float, 2> tile({tile_side + 2, tile_side + 2}, handler);
        handler.parallel_for(sycl::nd_range<2>({side, side}, {tile_side, tile_side}), [=](sycl::nd_item<2> item) {
            int row = item.get_local_id(0), column = item.get_local_id(1);
            int top = item.get_group(0) * tile_side - 1, left = item.get_group(1) * tile_side - 1;
            for (int y = row; y < tile_side + 2; y += tile_side)
                for (int x = column; x < tile_side + 2; x += tile_side)
                    tile[y][x] = in[inside(top + y)][inside(left + x)];
            sycl::group_barrier(item.get_group());
            int y = row + 1, x = column + 1;
            out[item.get_global_id()] = diffuse(tile[y][x], tile[y - 1][x], tile[y + 1][x], tile[y][x - 1], tile[y][x + 1]);
        });
    });
}

std::vector<float> step_on_host(const std::vector<float> &before) {
    auto at = [&](int y, int x) { return before[inside(y) * side + inside(x)]; };
    std::vector<float> after;
    for (int y = 0; y < side; y++)
        for (int x = 0; x < side; x++)
            after.push_back(diffuse(at(y, x), at(y - 1, x), at(y + 1, x), at(y, x - 1), at(y, x + 1)));
    return after;
}

int main() {
    sycl::queue queue(sycl::gpu_selector_v);
    std::cout << "device: " << queue.get_device().get_info<sycl::info::device::name>() << '\n';

    std::vector<float> plate(side * side);
    for (size_t cell = 0; cell < plate.size(); cell += 997) plate[cell] = 1000;

    sycl::buffer<float, 2> before({side, side}), after({side, side});
    std::copy(plate.begin(), plate.end(), sycl::host_accessor(before).begin());
    for (int step = 0; step < steps; step++) {
        step_on_device(queue, before, after);
        std::swap(before, after);
        plate = step_on_host(plate);
    }

    auto close = [](float host, float device) { return std::abs(host - device) <= 1e-3f; };
    bool agree = std::equal(plate.begin(), plate.end(), sycl::host_accessor(before, sycl::read_only).begin(), close);
    std::cout << "after " << steps << " steps, the device " << (agree ? "agrees" : "DISAGREES") << " with the host\n";
    return agree ? 0 : 1;
}
