#include "matmul/npu_stream.h"

#include "npu_driver/submits.h"
#include "soc/task_list.h"

namespace outcrop::matmul {
namespace {

// Rows and columns of C, each as [first, end).
struct Share {
  int64_t first_row;
  int64_t end_row;
  int64_t first_column;
  int64_t end_column;
};

// By columns, so that each core reads only its part of B. If there are too few, by rows.
Share share_of(const Product& product, int core, int cores) {
  const int64_t tile = product.types.tiles.b_columns;
  const int64_t tiles = product.n / tile;
  if (tiles >= cores) {
    return {0, product.m, tiles * core / cores * tile, tiles * (core + 1) / cores * tile};
  }
  return {product.m * core / cores, product.m * (core + 1) / cores, 0, product.n};
}

void add_task(const Product& product, const NpuTask& task, NpuStream& stream) {
  const size_t first = stream.words.size();
  const uint32_t enable_mask = write_task(product.rules->commands, task, stream.words);
  stream.tasks.push_back(close_task(stream.words, first, enable_mask, product.soc->npu_cores > 1));
}

void add_share(const Product& product, NpuAddresses addresses, Share share, int core,
               NpuStream& stream) {
  const Element element = product.types.a;
  const Element sum = sum_element(product);
  const TiledLayout b = product.native_b();
  const BlockedLayout a = {product.m, product.types.tiles.a_depth};
  const BlockedLayout c = {product.m, Product::native_width(sum)};
  const auto at = [](uint32_t address, int64_t index, Element of) {
    return address + static_cast<uint32_t>(bytes_of(index, of));
  };
  for (int64_t k = 0; k < product.k; k = b.segment_end(k)) {
    const int64_t depth = b.segment_end(k) - k;
    const int64_t sums_before = k / b.segment_depth * product.m * product.n;
    const NpuTaskLimits most = find_task_limits(product, depth);
    for (int64_t row = share.first_row; row < share.end_row; row += most.rows) {
      for (int64_t column = share.first_column; column < share.end_column; column += most.columns) {
        add_task(product,
                 {element, std::min(most.rows, share.end_row - row), depth,
                  std::min(most.columns, share.end_column - column), product.m, core,
                  at(addresses.a, a.index(row, k), element),
                  at(addresses.b, b.index(k, column), element),
                  at(addresses.sums, sums_before + c.index(row, column), sum)},
                 stream);
      }
    }
  }
}

}  // namespace

int64_t segment_count(const Product& product) {
  return divide_up(product.k, product.native_b().segment_depth);
}

void NpuStream::write(const Product& product, NpuAddresses addresses, int wanted_mask) {
  const int64_t pieces = std::max(product.n / product.types.tiles.b_columns, product.m);
  const int together =
      static_cast<int>(std::min<int64_t>(npu_driver::cores_in(wanted_mask), pieces));
  core_mask = npu_driver::cores_in(wanted_mask) > 1 ? (1 << together) - 1 : wanted_mask;
  words.clear();
  tasks.clear();
  ranges = {};
  // A core that works alone may be any, and each has a chain of its own.
  for (int core = 0; core < (together > 1 ? together : product.soc->npu_cores); ++core) {
    const auto first = static_cast<uint32_t>(tasks.size());
    add_share(product, addresses, share_of(product, together > 1 ? core : 0, together), core,
              *this);
    ranges[core] = {first, static_cast<uint32_t>(tasks.size()) - first};
  }
}

void NpuStream::place(uint32_t address, const NpuHardware& npu, bool is_chained) {
  for (const TaskRange range : ranges) {
    for (uint32_t index = range.first; is_chained && index + 1 < range.end(); ++index) {
      link_tasks(words, tasks[index], tasks[index + 1], npu, address);
    }
  }
  for (TaskRecord& task : tasks) {
    task.byte_position += address;
  }
}

}  // namespace outcrop::matmul
