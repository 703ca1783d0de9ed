#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "lowdist/points.h"
#include "lowdist/run.h"
#include "lowdist/sparse.h"

namespace lowdist {

/// Saved projections hold these numbers.
enum class ProjectionMethod {
  automatic = 0,  ///< Hadamard up to 16,384 columns and sparse above, however the rows are stored.
  hadamard = 1,   ///< Rounds of random signs and a Walsh-Hadamard transform, then a sample.
  gaussian = 2,   ///< A matrix of independent normal entries.
  sparse = 3,     ///< Each column goes, with random signs, to one output in each of a few blocks.
  identity = 4,   ///< What `eps` gives if it needs every column.
};

/// Reads "auto", "hadamard", "gaussian", "sparse" or "identity".
[[nodiscard]] ProjectionMethod parse_projection_method(std::string_view name);

[[nodiscard]] std::string_view projection_method_name(ProjectionMethod method);

/// Asks that all distances among any `rows` points stay within a factor 1 +- `eps`.
struct DistancePromise {
  std::int64_t rows = 2;
  double eps = 0.1;
  double confidence = 0.99;
};

/// The least dimension at which a Gaussian map keeps the promise, by the exact chi-squared tails of
/// one pair and a union bound over the pairs.
[[nodiscard]] std::int64_t projection_dimension(const DistancePromise& promise);

struct ProjectionOptions {
  ProjectionMethod method = ProjectionMethod::automatic;
  std::uint64_t seed = 0;
  /// The outputs that each column of a sparse map reaches. It is 8 unless a promise needs more, and
  /// 1 is CountSketch.
  std::optional<std::int64_t> sparsity = std::nullopt;
  /// Whether `suits_float` is false for float input too. A promise sets it.
  bool always_double = false;
};

/// A random linear map that keeps squared Euclidean lengths on average. A few integers define it.
///
/// A row's image has the same bits alone or in any batch, from dense or sparse storage, and at any
/// thread count. Copies share their tables, and several threads may use one at once.
class Projection {
 public:
  /// Throws Error unless 1 <= dim <= columns.
  Projection(std::int64_t columns, std::int64_t dim, const ProjectionOptions& options = {});

  /// Has `projection_dimension` outputs, or is the identity if `columns` is no more than that.
  /// For any map but the Gaussian, an `eps` above 0.5 counts as 0.5.
  Projection(std::int64_t columns, const DistancePromise& promise, ProjectionOptions options = {});

  [[nodiscard]] std::size_t columns() const { return columns_; }
  [[nodiscard]] std::size_t dim() const { return dim_; }
  /// With the method chosen, and the sparsity too if the map is sparse.
  [[nodiscard]] const ProjectionOptions& options() const { return options_; }

  /// Whether float is precise enough for the image of `points`.
  template <class View>
  [[nodiscard]] bool suits_float(const View& points) const {
    return points.is_float() && !options_.always_double;
  }

  /// Writes `dim()` values for each row to `out`, computed in the precision of `out`.
  /// Throws Error, naming the row, for a value that is not finite or an image that overflows.
  void transform(PointsView points, std::span<float> out, const RunOptions& run = {}) const;
  void transform(PointsView points, std::span<double> out, const RunOptions& run = {}) const;
  void transform(const SparseView& points, std::span<float> out, const RunOptions& run = {}) const;
  void transform(const SparseView& points, std::span<double> out, const RunOptions& run = {}) const;

  [[nodiscard]] std::vector<std::byte> to_bytes() const;
  [[nodiscard]] static Projection from_bytes(std::span<const std::byte> bytes);
  void save(const std::filesystem::path& path) const;
  [[nodiscard]] static Projection load(const std::filesystem::path& path);

 private:
  struct Tables;

  template <class View, class T>
  void apply(const View& points, std::span<T> out, const RunOptions& run) const;

  std::size_t columns_;
  std::size_t dim_;
  ProjectionOptions options_;
  std::shared_ptr<Tables> tables_;
};

}  // namespace lowdist
