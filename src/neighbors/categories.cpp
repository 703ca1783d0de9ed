#include "neighbors/categories.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <vector>

#include "core/random.h"

namespace lowdist::neighbors {
namespace {

constexpr std::size_t kWordBits = 32;

using Entry = PackedCategories::Entry;

std::uint64_t bits_of(double value) {
  return std::bit_cast<std::uint64_t>(value + 0.0);  // -0 becomes 0.
}

/// Numbers values in the order in which they first come.
class Categories {
 public:
  Id number(double value) {
    const std::uint64_t bits = bits_of(value);
    Entry& entry = find(bits);
    if (entry.number != kNoId) return entry.number;
    entry = {bits, count_++};
    if (std::size_t{count_} * 4 > entries_.size()) grow();
    return count_ - 1;
  }

  [[nodiscard]] std::vector<Entry> sorted() const {
    std::vector<Entry> used;
    std::ranges::copy_if(entries_, std::back_inserter(used),
                         [](const Entry& entry) { return entry.number != kNoId; });
    std::ranges::sort(used, {}, &Entry::bits);
    return used;
  }

 private:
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

PackedCategories::PackedCategories(PointsView points, std::optional<PointsView> queries,
                                   Executor& executor)
    : columns_(points.columns()) {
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
    for (std::size_t column = begin; column < end; ++column) {
      columns_[column] = columns[column - begin].sorted();
    }
  });

  for (const Planes& planes : chunks) planes_ = std::max(planes_, planes.size());
  row_words_ = chunks.size() * planes_;
  words_ = Buffer<std::uint32_t>(rows * row_words_);
  executor.for_each(rows, block_for(row_words_), [&](std::size_t row) {
    std::uint32_t* out = &words_[row * row_words_];
    for (const Planes& planes : chunks) {
      for (std::size_t plane = 0; plane < planes_; ++plane) {
        *out++ = plane < planes.size() ? planes[plane][row] : 0;
      }
    }
  });
}

Rows PackedCategories::rows(std::size_t first, std::size_t count) const {
  Rows packed;
  packed.type = Rows::Type::bit_planes;
  packed.data = words_.data() + first * row_words_;
  packed.count = count;
  packed.dims = packed.stride = row_words_;
  packed.planes = planes_;
  return packed;
}

std::optional<Buffer<std::uint32_t>> PackedCategories::pack(PointsView queries,
                                                            Executor& executor) const {
  Buffer<std::uint32_t> words(queries.rows() * row_words_, 0);
  std::atomic<bool> fits = true;
  executor.for_each(queries.rows(), block_for(columns_.size()), [&](std::size_t row) {
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      const std::vector<Entry>& known = columns_[column];
      const std::uint64_t bits = bits_of(queries(row, column));
      const auto entry = std::ranges::lower_bound(known, bits, {}, &Entry::bits);
      const std::size_t number =
          entry != known.end() && entry->bits == bits ? entry->number : known.size();
      if (number >> planes_ != 0) fits = false;
      std::uint32_t* out = &words[row * row_words_ + column / kWordBits * planes_];
      for (std::size_t plane = 0; plane < planes_; ++plane) {
        out[plane] |= static_cast<std::uint32_t>(number >> plane & 1U) << column % kWordBits;
      }
    }
  });
  if (!fits) return std::nullopt;
  return words;
}

}  // namespace lowdist::neighbors
