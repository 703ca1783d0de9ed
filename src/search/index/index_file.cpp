// An index in a file. docs/file-format.md lists the fields.
#include "kernels/dispatch.h"
#include "search/index/contents.h"

namespace lowdist::search {
namespace {

constexpr std::size_t kMostSegments = 64;

void put_calibration(FileWriter& file, const neighbors::Calibrated& calibrated) {
  file.put_integer(calibrated.effort ? calibrated.effort->checks : 0);
  if (!calibrated.effort) return;
  file.put_integer(calibrated.queries);
  const auto [mean, lower_bound, fifth_percentile, least] = calibrated.recall;
  for (const double value :
       {calibrated.effort->width, mean, lower_bound, fifth_percentile, least}) {
    file.put_real(value);
  }
}

neighbors::Calibrated read_calibration(FileReader& file) {
  const std::size_t checks = file.integer();
  if (checks == 0) return {};
  const std::size_t queries = file.integer();
  return {.effort = neighbors::Effort{file.real(), checks},
          .recall = {file.real(), file.real(), file.real(), file.real()},
          .queries = queries};
}

IndexOptions read_options(FileReader& file) {
  constexpr auto kLastMetric = static_cast<std::uint64_t>(Metric::haversine);
  IndexOptions options;
  options.metric = static_cast<Metric>(file.integer(0, kLastMetric, "metric"));
  options.inner_product =
      file.integer(0, options.metric == Metric::euclidean ? 1 : 0, "metric") == 1;
  options.run.search = static_cast<Search>(
      file.integer(0, static_cast<std::uint64_t>(Search::screen), "kind of search"));
  options.run.seed = file.integer();
  options.run.memory = file.integer();
  return options;
}

}  // namespace

FileWriter write_contents(const Contents& contents) {
  FileWriter file(kIndexFile);
  const IndexOptions& options = contents.options;
  file.put_integer(static_cast<std::uint64_t>(options.metric));
  file.put_integer(options.inner_product ? 1 : 0);
  file.put_integer(static_cast<std::uint64_t>(options.run.search));
  file.put_integer(options.run.seed);
  file.put_integer(options.run.memory);
  file.put_integer(contents.columns());
  file.put_integer(contents.segments.size());
  for (const auto& segment : contents.segments) segment->save(file);

  contents.calibrations->sample().save(file);
  const Calibrations::Table known = contents.calibrations->known();
  file.put_integer(known.size());
  for (const auto& [goal, calibrated] : known) {
    file.put_integer(goal.first);
    file.put_real(goal.second);
    put_calibration(file, calibrated);
  }
  return file;
}

Contents read_contents(FileReader file, Executor& executor) {
  kernels::choose_kernels();
  Contents contents{read_options(file), {}, {}};
  const std::size_t columns = file.integer(1, kMaxColumns, "number of columns");
  for (std::size_t left = file.integer(1, kMostSegments, "number of segments"); left > 0; --left) {
    contents.segments.push_back(
        std::make_shared<const Segment>(file, columns, contents.options, executor));
  }
  file.require(contents.rows() <= kMaxRows, "number of rows");

  StoredPoints sample(file, columns, false);
  Calibrations::Table known;
  for (std::size_t left = file.integer(); left > 0; --left) {
    const std::size_t k = file.integer();
    const double recall = file.real();
    const neighbors::Calibrated calibrated = read_calibration(file);
    file.require(recall > 0.0 && (!calibrated.effort ||
                                  contents.segments.front()->can_use(k, *calibrated.effort)),
                 "calibration");
    known[{k, recall}] = calibrated;
  }
  file.finish();
  contents.calibrations = std::make_shared<Calibrations>(std::move(sample), std::move(known));
  return contents;
}

}  // namespace lowdist::search
