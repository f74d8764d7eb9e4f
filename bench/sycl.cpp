// Times SYCL kernels on the only visible device, checks them against the host, and prints seconds as JSON.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <sycl/sycl.hpp>

constexpr int side = 1024, count = side * side;

template <typename Submit> double best_time(sycl::queue &queue, Submit submit) {
  double best = INFINITY;
  for (int attempt = 0; attempt < 10; attempt++) {
    auto start = std::chrono::steady_clock::now();
    submit();
    queue.wait_and_throw();
    best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

// One pixel of a filter that smooths without crossing edges.
float bilateral(const float *in, int y, int x) {
  float sum = 0, weights = 0;
  for (int dy = -2; dy <= 2; dy++)
    for (int dx = -2; dx <= 2; dx++) {
      float value = in[sycl::clamp(y + dy, 0, side - 1) * side + sycl::clamp(x + dx, 0, side - 1)];
      float difference = value - in[y * side + x];
      float weight = sycl::exp(-0.2f * (dx * dx + dy * dy) - 8 * difference * difference);
      sum += weight * value, weights += weight;
    }
  return sum / weights;
}

int main() {
  sycl::queue queue;
  float *in = sycl::malloc_shared<float>(count, queue), *out = sycl::malloc_shared<float>(count, queue);
  for (int i = 0; i < count; i++) in[i] = i * 2654435761u % 1000 / 1000.0f;
  bool right = true;

  double filter = best_time(queue, [&] {
    queue.parallel_for(sycl::range(side, side),
                       [=](sycl::item<2> at) { out[at.get_linear_id()] = bilateral(in, at[0], at[1]); });
  });
  for (int i = 0; i < count; i += 997) right &= std::abs(out[i] - bilateral(in, i / side, i % side)) < 1e-4f;

  // Scales each row to length 1, with a work-group for each.
  constexpr int group = 128;
  double rows = best_time(queue, [&] {
    queue.parallel_for(sycl::nd_range<1>(side * group, group), [=](sycl::nd_item<1> item) {
      int first = item.get_group(0) * side;
      float squares = 0;
      for (int x = item.get_local_id(0); x < side; x += group) squares += in[first + x] * in[first + x];
      float scale = sycl::rsqrt(sycl::reduce_over_group(item.get_group(), squares, sycl::plus<>()));
      for (int x = item.get_local_id(0); x < side; x += group) out[first + x] = in[first + x] * scale;
    });
  });
  double total = 0;
  for (int i = 0; i < count; i++) total += out[i] * out[i];
  right &= std::abs(total - side) < 0.01;

  std::printf("{\"bilateral\": %g, \"normalize\": %g}\n", filter, rows);
  return !right;
}
