#include "lowdist/projection.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <tuple>

#include "core/fail.h"
#include "core/file_format.h"
#include "kernels/dispatch.h"
#include "kernels/values.h"
#include "sketch/row_map.h"
#include "sketch/tail_bounds.h"

namespace lowdist {
namespace {

/// The version covers random_maps.cpp too: a saved projection must give the same image for ever.
constexpr FileKind kFile{"projection", 1};
constexpr std::array<std::string_view, 5> kMethodNames = {"auto", "hadamard", "gaussian", "sparse",
                                                          "identity"};
/// Wider rows are nearly always sparse, and the Hadamard map cannot skip zeros.
constexpr std::int64_t kWidestAutomaticHadamard = 16384;
constexpr std::int64_t kDefaultSparsity = 8;
constexpr auto kWidest = static_cast<std::int64_t>(kMaxColumns);

ProjectionMethod chosen_method(const ProjectionOptions& options, std::int64_t columns) {
  if (options.method != ProjectionMethod::automatic) return options.method;
  return options.sparsity || columns > kWidestAutomaticHadamard ? ProjectionMethod::sparse
                                                                : ProjectionMethod::hadamard;
}

ProjectionOptions checked(std::int64_t columns, std::int64_t dim, ProjectionOptions options) {
  if (columns < 1) fail("a projection needs at least 1 column, but there are {}", columns);
  if (dim < 1 || dim > columns) {
    fail("dim must be from 1 to {}, the number of columns, but it is {}", columns, dim);
  }
  if (dim > kWidest) fail("dim is {}, but the limit is {}", dim, kWidest);
  options.method = chosen_method(options, columns);
  if (options.method == ProjectionMethod::hadamard && columns > kWidest) {
    fail("the hadamard method takes at most {} columns, but there are {}. Use sparse", kWidest,
         columns);
  }
  if (options.method == ProjectionMethod::identity && dim != columns) {
    fail("the identity method keeps all {} columns, but dim is {}", columns, dim);
  }
  if (options.method == ProjectionMethod::sparse) {
    options.sparsity = options.sparsity.value_or(std::min(kDefaultSparsity, dim));
    if (*options.sparsity < 1 || *options.sparsity > dim) {
      fail("sparsity must be from 1 to dim, which is {}, but it is {}", dim, *options.sparsity);
    }
  } else if (options.sparsity) {
    fail("sparsity is for the sparse method, but the method is {}",
         projection_method_name(options.method));
  }
  return options;
}

Projection promised(std::int64_t columns, DistancePromise promise, ProjectionOptions options) {
  if (options.sparsity) fail("eps sets the sparsity. Leave sparsity out, or pass dim");
  // In float, rounding would swamp the differences of rows that are close for their size.
  options.always_double = true;
  // A few sums of signs cancel exactly far more often than normal sums come close to it.
  if (options.method != ProjectionMethod::gaussian && promise.eps < 1) {
    promise.eps = std::min(promise.eps, 0.5);
  }
  const auto dim = static_cast<std::int64_t>(sketch::gaussian_dimension(promise));
  options.method = dim < columns ? chosen_method(options, columns) : ProjectionMethod::identity;
  if (std::min(dim, columns) > kWidest) {
    fail("eps {} needs more than the limit of {} dimensions", promise.eps, kWidest);
  }
  if (options.method == ProjectionMethod::sparse) {
    const auto sparsity = static_cast<std::int64_t>(sketch::promised_sparsity(promise));
    options.sparsity = std::min(std::max(sparsity, kDefaultSparsity), dim);
  }
  return {columns, std::min(dim, columns), options};
}

template <class T>
std::unique_ptr<sketch::RowMap<T>> make_map(const Projection& projection, std::size_t memory,
                                            Executor& executor) {
  const auto& [method, seed, sparsity, always_double] = projection.options();
  switch (method) {
    case ProjectionMethod::hadamard:
      return sketch::hadamard_row_map<T>(projection.columns(), projection.dim(), seed);
    case ProjectionMethod::gaussian:
      return sketch::gaussian_row_map<T>(projection.columns(), projection.dim(), seed, memory,
                                         executor);
    case ProjectionMethod::sparse:
      return sketch::sparse_row_map<T>(projection.dim(), static_cast<std::size_t>(*sparsity), seed);
    default:
      return sketch::identity_row_map<T>();
  }
}

FileWriter fields_of(const Projection& projection) {
  const ProjectionOptions& options = projection.options();
  FileWriter file(kFile);
  file.put_integer(static_cast<std::uint64_t>(options.method));
  file.put_integer(projection.columns());
  file.put_integer(projection.dim());
  file.put_integer(options.seed);
  file.put_integer(static_cast<std::uint64_t>(options.sparsity.value_or(0)));
  file.put_integer(options.always_double ? 1 : 0);
  return file;
}

Projection read_fields(FileReader file) {
  ProjectionOptions options;
  options.method =
      static_cast<ProjectionMethod>(file.integer(1, kMethodNames.size() - 1, "method"));
  const std::uint64_t columns = file.integer(1, kMaxSparseColumns, "number of columns");
  const std::uint64_t dim = file.integer(1, columns, "dimension");
  options.seed = file.integer();
  const std::uint64_t sparsity = file.integer(0, dim, "sparsity");
  if (sparsity > 0) options.sparsity = static_cast<std::int64_t>(sparsity);
  options.always_double = file.integer(0, 1, "precision") == 1;
  file.finish();
  return {static_cast<std::int64_t>(columns), static_cast<std::int64_t>(dim), options};
}

}  // namespace

ProjectionMethod parse_projection_method(std::string_view name) {
  const auto* found = std::find(kMethodNames.begin(), kMethodNames.end(), name);
  if (found == kMethodNames.end()) {
    fail(R"(method must be "auto", "hadamard", "gaussian" or "sparse", but it is "{}")", name);
  }
  return static_cast<ProjectionMethod>(found - kMethodNames.begin());
}

std::string_view projection_method_name(ProjectionMethod method) {
  return kMethodNames.at(static_cast<std::size_t>(method));
}

std::int64_t projection_dimension(const DistancePromise& promise) {
  const std::size_t dim = sketch::gaussian_dimension(promise);
  if (dim == sketch::kLargestDimension) fail("eps {} needs over 2^32 dimensions", promise.eps);
  return static_cast<std::int64_t>(dim);
}

/// The map in each precision, built on first use.
struct Projection::Tables {
  template <class T>
  using Shared = std::shared_ptr<const sketch::RowMap<T>>;

  /// The lock is not held while building, which calls back into the caller to report progress.
  template <class T>
  Shared<T> get(const Projection& projection, std::size_t memory, Executor& executor) {
    std::unique_lock lock(mutex);
    if (Shared<T> map = std::get<Shared<T>>(maps)) return map;
    lock.unlock();
    Shared<T> map = make_map<T>(projection, memory, executor);
    lock.lock();
    return std::get<Shared<T>>(maps) = map;
  }

  std::mutex mutex;
  std::tuple<Shared<float>, Shared<double>> maps;
};

Projection::Projection(std::int64_t columns, std::int64_t dim, const ProjectionOptions& options)
    : columns_(static_cast<std::size_t>(columns)),
      dim_(static_cast<std::size_t>(dim)),
      options_(checked(columns, dim, options)),
      tables_(std::make_shared<Tables>()) {}

Projection::Projection(std::int64_t columns, const DistancePromise& promise,
                       ProjectionOptions options)
    : Projection(promised(columns, promise, options)) {}

template <class View, class T>
void Projection::apply(const View& points, std::span<T> out, const RunOptions& run) const {
  kernels::choose_kernels();
  Executor executor(run);
  if (points.columns() != columns_) {
    fail("X has {} columns, but the projection takes {}", points.columns(), columns_);
  }
  if (out.size() != points.rows() * dim_) {
    fail("the output holds {} values, but {} rows need {} each", out.size(), points.rows(), dim_);
  }
  // Dense values are checked only once their image has shown that something is wrong.
  if (std::is_same_v<View, SparseView> || points.rows() > kMaxRows || columns_ > kMaxColumns) {
    kernels::check_values(points, "X", executor);
  }
  if (points.rows() == 0) return;
  executor.stage("projecting");
  sketch::Image<T> image{out.data(), dim_};
  tables_->get<T>(*this, run.memory, executor)->apply(points, image, run.memory, executor);
  if (image.bad_row == kNoId) return;
  kernels::check_values(points, "X", executor);
  fail("X, row {}: its values are too large to project in float{}. Scale the data down",
       image.bad_row, 8 * sizeof(T));
}

void Projection::transform(PointsView points, std::span<float> out, const RunOptions& run) const {
  apply(points, out, run);
}

void Projection::transform(PointsView points, std::span<double> out, const RunOptions& run) const {
  apply(points, out, run);
}

void Projection::transform(const SparseView& points, std::span<float> out,
                           const RunOptions& run) const {
  apply(points, out, run);
}

void Projection::transform(const SparseView& points, std::span<double> out,
                           const RunOptions& run) const {
  apply(points, out, run);
}

std::vector<std::byte> Projection::to_bytes() const { return fields_of(*this).to_bytes(); }

Projection Projection::from_bytes(std::span<const std::byte> bytes) {
  return read_fields({bytes, kFile});
}

void Projection::save(const std::filesystem::path& path) const {
  Executor executor({});
  fields_of(*this).save(path, executor);
}

Projection Projection::load(const std::filesystem::path& path) {
  Executor executor({});
  return read_fields({path, kFile, executor});
}

}  // namespace lowdist
