#include <cmath>
#include <numeric>
#include <optional>
#include <span>
#include <vector>

#include "core/buffer.h"
#include "kernels/strips.h"
#include "kernels/values.h"
#include "sketch/random_maps.h"
#include "sketch/row_map.h"

namespace lowdist::sketch {
namespace {

using kernels::kStrip;

/// A larger matrix is not kept between calls.
constexpr std::size_t kKeptBytes = std::size_t{64} << 20;
/// The strips of this many columns stay in the first-level cache.
constexpr std::size_t kDepth = 192;
/// Rows per task, and outputs per row, whose sums stay in the second-level cache.
constexpr std::size_t kRows = 96;
constexpr std::size_t kWidth = 512;

/// Some columns of the scaled matrix. Each *band* of outputs has one strip for each of them.
template <class T>
class Columns {
 public:
  /// `numbers` must ascend.
  Columns(std::span<const std::uint64_t> numbers, std::size_t dim, std::uint64_t seed,
          Executor& executor)
      : numbers_(numbers.begin(), numbers.end()),
        values_(numbers.size() * round_up(dim, kStrip<T>)) {
    const double scale = 1.0 / std::sqrt(static_cast<double>(dim));
    executor.for_blocks(size(), block_for(8 * dim), [&](std::size_t begin, std::size_t end) {
      std::vector<float> column(round_up(dim, kStrip<T>));
      for (std::size_t place = begin; place < end; ++place) {
        gaussian_column(seed, numbers_[place], std::span(column).first(dim));
        for (std::size_t output = 0; output < column.size(); output += kStrip<T>) {
          std::transform(&column[output], column.data() + output + kStrip<T>,
                         &values_[output * size() + place * kStrip<T>],
                         [&](float normal) { return static_cast<T>(normal * scale); });
        }
      }
    });
  }

  [[nodiscard]] std::size_t size() const { return numbers_.size(); }
  [[nodiscard]] std::size_t first() const { return numbers_.front(); }
  [[nodiscard]] std::size_t last() const { return numbers_.back(); }

  [[nodiscard]] std::size_t place_of(std::size_t column) const {
    if (last() - first() + 1 == size()) return column - first();
    return std::lower_bound(numbers_.begin(), numbers_.end(), column) - numbers_.begin();
  }

  /// The band that starts at `output`, a multiple of the strip.
  [[nodiscard]] const T* band(std::size_t output) const { return &values_[output * size()]; }

 private:
  std::vector<std::uint64_t> numbers_;
  Buffer<T> values_;
};

std::vector<std::uint64_t> all_columns(std::size_t count) {
  std::vector<std::uint64_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

std::vector<std::uint64_t> needed_columns(PointsView points) {
  return all_columns(points.columns());
}

std::vector<std::uint64_t> needed_columns(const SparseView& points) {
  const std::vector<std::uint64_t> used = kernels::used_columns(points);
  return used.empty() ? all_columns(1) : used;  // One pass must still write the zeros.
}

std::size_t block_of(PointsView, std::size_t) { return kRows; }
std::size_t block_of(const SparseView& points, std::size_t dim) {
  return sparse_block(points, dim, divide_up(dim, 16));
}

/// Adds the columns' share to the images of a block of rows.
template <class T>
void add_share(PointsView points, const Columns<T>& columns, std::size_t begin, std::size_t end,
               const Image<T>& image, Executor& executor) {
  const std::size_t rows = end - begin;
  Buffer<T> factors(rows * kDepth);
  // An odd number of strips keeps the rows from sharing cache sets.
  constexpr std::size_t kStride = kWidth + kStrip<T>;
  Buffer<T> sums(rows * kStride, T{0});
  for (std::size_t output = 0; output < image.dim; output += kWidth) {
    const std::size_t width = std::min(kWidth, image.dim - output);
    for (std::size_t row = 0; row < rows; ++row) {
      std::copy_n(image.row(begin + row) + output, width, &sums[row * kStride]);
    }
    for (std::size_t place = 0; place < columns.size(); place += kDepth) {
      executor.poll();
      const std::size_t count = std::min(kDepth, columns.size() - place);
      for (std::size_t row = 0; row < rows; ++row) {
        read_row(points, begin + row, columns.first() + place, count, &factors[row * kDepth]);
      }
      for (std::size_t band = 0; band < width; band += kStrip<T>) {
        kernels::add_products(kernels::StripProduct<T>{
            factors.data(), kDepth, rows, columns.band(output + band) + place * kStrip<T>, count,
            &sums[band], kStride});
      }
    }
    for (std::size_t row = 0; row < rows; ++row) {
      std::copy_n(&sums[row * kStride], width, image.row(begin + row) + output);
    }
  }
}

template <class T>
void add_share(const SparseView& points, const Columns<T>& columns, std::size_t begin,
               std::size_t end, const Image<T>& image, Executor&) {
  std::vector<T> factors;
  std::vector<std::uint32_t> places;
  Buffer<T> sums(round_up(image.dim, kStrip<T>), T{0});
  for (std::size_t row = begin; row < end; ++row) {
    factors.clear();
    places.clear();
    for (std::size_t entry = points.begin(row); entry < points.end(row); ++entry) {
      const std::size_t column = points.column(entry);
      if (column < columns.first() || column > columns.last()) continue;
      factors.push_back(static_cast<T>(points.value(entry)));
      places.push_back(static_cast<std::uint32_t>(columns.place_of(column)));
    }
    if (places.empty()) continue;
    std::copy_n(image.row(row), image.dim, sums.data());
    for (std::size_t band = 0; band < image.dim; band += kStrip<T>) {
      kernels::add_products(kernels::StripProduct<T>{factors.data(), 0, 1, columns.band(band),
                                                     places.size(), &sums[band], 0, places.data()});
    }
    std::copy_n(sums.data(), image.dim, image.row(row));
  }
}

template <class T>
class GaussianRowMap final : public RowMap<T> {
 public:
  GaussianRowMap(std::size_t columns, std::size_t dim, std::uint64_t seed, std::size_t memory,
                 Executor& executor)
      : dim_(dim), seed_(seed) {
    if (columns <= columns_within(memory)) kept_.emplace(all_columns(columns), dim, seed, executor);
  }

  void apply(PointsView points, Image<T>& image, std::size_t memory,
             Executor& executor) const override {
    multiply(points, image, memory, executor);
  }

  void apply(const SparseView& points, Image<T>& image, std::size_t memory,
             Executor& executor) const override {
    multiply(points, image, memory, executor);
  }

 private:
  [[nodiscard]] std::size_t columns_within(std::size_t memory) const {
    const std::size_t column_bytes = round_up(dim_, kStrip<T>) * sizeof(T);
    return std::max<std::size_t>(std::min(memory, kKeptBytes) / column_bytes, 1);
  }

  template <class View>
  void multiply(const View& points, Image<T>& image, std::size_t memory, Executor& executor) const {
    const auto pass = [&](const Columns<T>& columns, bool is_first, bool is_last, double share) {
      const auto add = [&](std::size_t begin, std::size_t end) {
        if (is_first) std::fill(image.row(begin), image.row(end), T{0});
        add_share(points, columns, begin, end, image, executor);
        if (is_last) image.inspect(begin, end);
      };
      executor.for_tracked_blocks(points.rows(), block_of(points, dim_), share, add);
    };
    if (kept_) return pass(*kept_, true, true, 1.0);
    const std::vector<std::uint64_t> needed = needed_columns(points);
    const std::size_t part = columns_within(memory);
    for (std::size_t first = 0; first < needed.size(); first += part) {
      const std::size_t count = std::min(part, needed.size() - first);
      pass(Columns<T>(std::span(needed).subspan(first, count), dim_, seed_, executor), first == 0,
           first + count == needed.size(),
           static_cast<double>(count) / static_cast<double>(needed.size()));
    }
  }

  std::size_t dim_;
  std::uint64_t seed_;
  std::optional<Columns<T>> kept_;
};

}  // namespace

template <class T>
std::unique_ptr<RowMap<T>> gaussian_row_map(std::size_t columns, std::size_t dim,
                                            std::uint64_t seed, std::size_t memory,
                                            Executor& executor) {
  return std::make_unique<GaussianRowMap<T>>(columns, dim, seed, memory, executor);
}

template std::unique_ptr<RowMap<float>> gaussian_row_map(std::size_t, std::size_t, std::uint64_t,
                                                         std::size_t, Executor&);
template std::unique_ptr<RowMap<double>> gaussian_row_map(std::size_t, std::size_t, std::uint64_t,
                                                          std::size_t, Executor&);

}  // namespace lowdist::sketch
