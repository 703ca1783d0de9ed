// The public face of an index: its checks of arguments, and the sharing of its contents by threads.
#include "lowdist/index.h"

#include <algorithm>
#include <cmath>

#include "core/arguments.h"
#include "core/fail.h"
#include "search/index/contents.h"

namespace lowdist {
namespace {

using search::Contents;

void check_columns(const Contents& contents, PointsView rows, std::string_view name) {
  if (rows.columns() == contents.columns()) return;
  fail("{} has shape ({}, {}) and the index has shape ({}, {}), but their columns must match", name,
       rows.rows(), rows.columns(), contents.rows(), contents.columns());
}

/// Checks rows before they are kept, so that an error gives a row's number among these.
void check_alone(const Contents& contents, PointsView rows, std::string_view name,
                 Executor& executor) {
  search::check_rows(rows, name, contents.options, executor);
  const neighbors::Space checked(rows, std::nullopt, contents.options.metric, executor, {name});
}

std::size_t checked_k(const Contents& contents, std::int64_t k, Accuracy accuracy) {
  if (k < 1 || static_cast<std::size_t>(k) > contents.rows()) {
    fail("k must be from 1 to {0}, since the index has {0} rows, but it is {1}", contents.rows(),
         k);
  }
  neighbors::check_recall(accuracy.recall);
  check_eps(accuracy.eps);
  if (accuracy.eps > 0.0 && accuracy.recall < 1.0) {
    fail("give recall or eps, not both, but they are {} and {}", accuracy.recall, accuracy.eps);
  }
  if (accuracy.eps > 0.0 && contents.options.inner_product) {
    fail("eps bounds distances, and an inner product is not one. Use recall");
  }
  return static_cast<std::size_t>(k);
}

/// Between scores and what the user sees, in either direction.
double signed_for(const Contents& contents, double value) {
  return contents.options.inner_product ? 0.0 - value : value;
}

template <class Result>
Result from_scores(const Contents& contents, Result result) {
  if (!contents.options.inner_product) return result;
  for (double& value : result.distances) value = signed_for(contents, value);
  return result;
}

RecallReport report_of(const neighbors::RecallSummary& summary, std::size_t queries) {
  const double confidence = queries == 0 ? 1.0 : 1.0 - neighbors::kRisk;
  return {queries,      summary.mean, summary.lower_bound, confidence, summary.fifth_percentile,
          summary.least};
}

Calibration calibration_of(const Contents& contents, std::size_t k, double recall,
                           Executor& executor) {
  const neighbors::Calibrated calibrated =
      contents.calibrations->get(*contents.segments.front(), k, recall, executor);
  return {report_of(calibrated.recall, calibrated.queries), !calibrated.effort,
          contents.calibrations->sample().rows() > 0};
}

}  // namespace

/// The latest contents. No lock is held during work, so a progress callback may use the index.
class Index::Versions {
 public:
  explicit Versions(Contents contents)
      : latest_(std::make_shared<const Contents>(std::move(contents))) {}

  [[nodiscard]] std::shared_ptr<const Contents> latest() const {
    const std::scoped_lock lock(mutex_);
    return latest_;
  }

  /// Replaces the contents by `change(contents)`, starting again if another thread gets there
  /// first. Returns the new contents.
  template <class Change>
  std::shared_ptr<const Contents> update(const Change& change) {
    for (;;) {
      const std::shared_ptr<const Contents> before = latest();
      auto after = std::make_shared<const Contents>(change(*before));
      const std::scoped_lock lock(mutex_);
      if (latest_ == before) return latest_ = std::move(after);
    }
  }

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const Contents> latest_;
};

Index::Index(PointsView points, const IndexOptions& options) {
  Executor executor(options.run);
  Contents contents{options, {}, std::make_shared<search::Calibrations>()};
  contents.options.run.progress = nullptr;
  contents.options.run.threads = 0;
  if (options.inner_product) contents.options.metric = Metric::euclidean;
  search::check_rows(points, "X", contents.options, executor);
  contents.segments.push_back(
      std::make_shared<const search::Segment>(std::span(&points, 1), contents.options, executor));
  versions_ = std::make_unique<Versions>(std::move(contents));
}

Index::Index(std::unique_ptr<Versions> versions) : versions_(std::move(versions)) {}
Index::~Index() = default;
Index::Index(Index&&) noexcept = default;
Index& Index::operator=(Index&&) noexcept = default;

Index Index::load(const std::filesystem::path& path, const RunOptions& run) {
  Executor executor(run);
  return Index(std::make_unique<Versions>(
      search::read_contents({path, search::kIndexFile, executor}, executor)));
}

Index Index::from_bytes(std::span<const std::byte> bytes, const RunOptions& run) {
  Executor executor(run);
  return Index(
      std::make_unique<Versions>(search::read_contents({bytes, search::kIndexFile}, executor)));
}

void Index::save(const std::filesystem::path& path, const RunOptions& run) const {
  Executor executor(run);
  search::write_contents(*versions_->latest()).save(path, executor);
}

std::vector<std::byte> Index::to_bytes() const {
  return search::write_contents(*versions_->latest()).to_bytes();
}

std::size_t Index::rows() const { return versions_->latest()->rows(); }
std::size_t Index::columns() const { return versions_->latest()->columns(); }
IndexOptions Index::options() const { return versions_->latest()->options; }

std::size_t Index::add(PointsView points, const RunOptions& run) {
  Executor executor(run);
  const auto contents = versions_->latest();
  check_columns(*contents, points, "X");
  if (points.rows() == 0) return contents->rows();
  check_alone(*contents, points, "X", executor);
  const auto after = versions_->update([&](const Contents& before) {
    if (before.rows() + points.rows() > kMaxRows) {
      fail("the index would have {} rows, but the limit is {}", before.rows() + points.rows(),
           kMaxRows);
    }
    return before.with_rows(points, executor);
  });
  return after->rows() - points.rows();
}

Neighbors Index::search(PointsView queries, std::int64_t k, Accuracy accuracy,
                        const RunOptions& run) const {
  Executor executor(run);
  const auto contents = versions_->latest();
  check_columns(*contents, queries, "queries");
  return from_scores(
      *contents, contents->nearest(queries, checked_k(*contents, k, accuracy), accuracy, executor));
}

Matches Index::within(PointsView queries, double radius, std::size_t limit,
                      const RunOptions& run) const {
  Executor executor(run);
  const auto contents = versions_->latest();
  check_columns(*contents, queries, "queries");
  if (std::isnan(radius)) fail("radius must be a number, but it is NaN");
  return from_scores(*contents,
                     contents->within(queries, signed_for(*contents, radius), limit, executor));
}

Calibration Index::calibrate(std::int64_t k, double recall, const RunOptions& run) const {
  Executor executor(run);
  const auto contents = versions_->latest();
  return calibration_of(*contents, checked_k(*contents, k, {recall}), recall, executor);
}

Calibration Index::calibrate(PointsView queries, std::int64_t k, double recall,
                             const RunOptions& run) {
  Executor executor(run);
  Calibration result;
  versions_->update([&](Contents contents) {
    check_columns(contents, queries, "queries");
    check_alone(contents, queries, "queries", executor);
    contents.calibrations = std::make_shared<search::Calibrations>(
        search::StoredPoints({&queries, 1}, false, executor));
    result = calibration_of(contents, checked_k(contents, k, {recall}), recall, executor);
    return contents;
  });
  return result;
}

RecallReport Index::audit(PointsView queries, std::int64_t k, Accuracy accuracy,
                          const RunOptions& run) const {
  Executor executor(run);
  const auto contents = versions_->latest();
  check_columns(*contents, queries, "queries");
  if (queries.rows() == 0) fail("queries has no rows");
  const std::size_t length = checked_k(*contents, k, accuracy);
  const Neighbors found = contents->nearest(queries, length, accuracy, executor);
  const Neighbors truth = contents->nearest(queries, length, {}, executor);
  std::vector<double> recalls(queries.rows());
  for (std::size_t query = 0; query < recalls.size(); ++query) {
    const double* scores = &found.distances[query * length];
    const double last = truth.distances[(query + 1) * length - 1];
    recalls[query] = static_cast<double>(std::upper_bound(scores, scores + length, last) - scores) /
                     static_cast<double>(length);
  }
  return report_of(neighbors::summarize_recalls(std::move(recalls), neighbors::kRisk),
                   queries.rows());
}

}  // namespace lowdist
