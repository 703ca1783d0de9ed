#include "neighbors/categories.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "core/random.h"

namespace lowdist::neighbors {
namespace {

constexpr std::size_t kWordBits = 32;

/// Numbers values in the order in which they first come.
class Categories {
 public:
  Id number(double value) {
    const auto bits = std::bit_cast<std::uint64_t>(value + 0.0);  // -0 becomes 0.
    Entry& entry = find(bits);
    if (entry.number != kNoId) return entry.number;
    entry = {bits, count_++};
    if (std::size_t{count_} * 4 > entries_.size()) grow();
    return count_ - 1;
  }

 private:
  struct Entry {
    std::uint64_t bits = 0;
    Id number = kNoId;
  };

  Entry& find(std::uint64_t bits) {
    for (std::size_t slot = mix_bits(bits);; ++slot) {
      Entry& entry = entries_[slot & (entries_.size() - 1)];
      if (entry.bits == bits || entry.number == kNoId) return entry;
    }
  }

  void grow() {
    for (const Entry& entry : std::exchange(entries_, std::vector<Entry>(2 * entries_.size()))) {
      if (entry.number != kNoId) find(entry.bits) = entry;
    }
  }

  std::vector<Entry> entries_ = std::vector<Entry>(64);
  Id count_ = 0;
};

/// The planes of up to 32 columns: one word for each row in each plane that is in use.
using Planes = std::vector<std::vector<std::uint32_t>>;

}  // namespace

Buffer<std::uint32_t> pack_categories(PointsView points, std::optional<PointsView> queries,
                                      Rows& packed_points, Rows& packed_queries,
                                      Executor& executor) {
  const std::size_t rows = points.rows() + (queries ? queries->rows() : 0);
  std::vector<Planes> chunks(divide_up(points.columns(), kWordBits));
  executor.for_blocks(points.columns(), kWordBits, [&](std::size_t begin, std::size_t end) {
    std::vector<Categories> columns(end - begin);
    Planes& planes = chunks[begin / kWordBits];
    for (std::size_t row = 0; row < rows; ++row) {
      if (row % kLightBlock == 0) executor.poll();
      Id numbers[kWordBits];
      Id used_bits = 1;
      for (std::size_t column = begin; column < end; ++column) {
        const double value =
            row < points.rows() ? points(row, column) : (*queries)(row - points.rows(), column);
        used_bits |= numbers[column - begin] = columns[column - begin].number(value);
      }
      for (std::size_t plane = 0; used_bits >> plane != 0; ++plane) {
        if (plane == planes.size()) planes.emplace_back(rows);
        std::uint32_t word = 0;
        for (std::size_t bit = 0; bit < end - begin; ++bit) {
          word |= (numbers[bit] >> plane & 1U) << bit;
        }
        planes[plane][row] = word;
      }
    }
  });

  Rows packed;
  packed.type = Rows::Type::bit_planes;
  for (const Planes& planes : chunks) packed.planes = std::max(packed.planes, planes.size());
  packed.dims = packed.stride = chunks.size() * packed.planes;
  Buffer<std::uint32_t> words(rows * packed.dims);
  executor.for_each(rows, block_for(packed.dims), [&](std::size_t row) {
    std::uint32_t* out = &words[row * packed.dims];
    for (const Planes& planes : chunks) {
      for (std::size_t plane = 0; plane < packed.planes; ++plane) {
        *out++ = plane < planes.size() ? planes[plane][row] : 0;
      }
    }
  });

  packed_points = packed_queries = packed;
  packed_points.data = words.data();
  packed_points.count = points.rows();
  packed_queries.data = words.data() + points.rows() * packed.dims;
  packed_queries.count = rows - points.rows();
  return words;
}

}  // namespace lowdist::neighbors
