#include "search/one_probe.h"

#include <cmath>
#include <numbers>

#include "core/arguments.h"
#include "core/fail.h"

namespace lowdist::lsh {

using search::HashedItems;

OneProbeTable::Impl::Impl(const Items& items, const TableOptions& options, Executor& executor)
    : data(items, options.distance, HashedItems::Role::data, 0, executor),
      farthest((1.0 + options.eps) * options.radius) {
  if (!(options.radius >= 1e-140 && options.radius <= 1e140)) {
    fail("radius must be from 1e-140 to 1e140, but it is {}", options.radius);
  }
  if (!(options.eps >= 1e-6 && options.eps <= 1e6)) {
    fail("eps must be from 1e-6 to 1e6, but it is {}", options.eps);
  }
  check_fraction("confidence", options.confidence);
  if (options.size < 0) fail("the table's size must not be negative, but it is {}", options.size);
  data.sort_sets(executor);
}

void check_table_fits(double log_bytes, std::size_t memory, std::string_view shape,
                      std::string_view advice) {
  if (log_bytes <= std::log(static_cast<double>(memory))) return;
  const double digits = log_bytes / std::numbers::ln10;
  fail(
      "a table of {} needs about {} bytes, but memory is {}. {}", shape,
      digits < 15.0 ? fmt::format("{:.0f}", std::exp(log_bytes)) : fmt::format("10^{:.0f}", digits),
      memory, advice);
}

Matches OneProbeTable::query(const Items& queries, const RunOptions& run) const {
  Executor executor(run);
  const HashedItems& data = impl_->data;
  HashedItems input(queries, data.kind(), HashedItems::Role::queries, data.columns(), executor);
  input.sort_sets(executor);
  const std::vector<Id> proposed = impl_->look_up(input, executor);
  Matches matches{std::vector(input.size(), kInfinity),
                  std::vector<std::int64_t>(input.size(), -1)};
  executor.for_each(input.size(), block_for(64 + data.columns()), [&](std::size_t query) {
    if (proposed[query] == kNoId) return;
    double distance = 0.0;
    input.distances(query, data, {&proposed[query], 1}, &distance);
    if (distance > impl_->farthest) return;
    matches.distances[query] = distance;
    matches.rows[query] = proposed[query];
  });
  return matches;
}

bool OneProbeTable::guaranteed() const { return impl_->guaranteed; }

std::size_t OneProbeTable::bytes() const { return impl_->bytes(); }

}  // namespace lowdist::lsh
