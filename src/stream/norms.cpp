// Norm and Distinct, which are one table each.
#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "stream/cauchy_buckets.h"
#include "stream/tables.h"

namespace lowdist::stream {
namespace {

struct SquaresPlan : Plan {
  explicit SquaresPlan(const Options& options)
      : Plan(Kind::norm, options, {{"p", 2.0}}), table(*this, options.eps, failure()) {}

  void add(Batch batch, Counters& counters) const override {
    table.add(batch, table.sums(counters));
  }

  SquareSums table;
};

template <class Table>
struct WidePlan : Plan {
  template <class... Shape>
  WidePlan(const Options& options, double p, Shape... shape)
      : Plan(Kind::norm, options, {{"p", p}}), table(*this, shape..., options.eps, failure()) {
    cost = table.cost();
  }

  void add(Batch batch, Counters& counters) const override { table.add(batch, counters); }

  Table table;
};

struct DistinctPlan : Plan {
  explicit DistinctPlan(const Options& options)
      : Plan(Kind::distinct, options, {}),
        table(*this, Occupancy::Of::nonzero_counts, options.eps, failure()) {}

  void add(Batch batch, Counters& counters) const override { table.add(batch, counters); }

  Occupancy table;
};

}  // namespace

std::shared_ptr<const Plan> norm_plan(const Options& options, double p) {
  if (!(p >= 0.25 && p <= 2.0)) {
    fail(
        "p must be from 0.25 to 2, but it is {}. For 0 use Distinct, and for the largest counts "
        "HeavyHitters",
        p);
  }
  if (p == 2.0) return std::make_shared<SquaresPlan>(options);
  if (p == 1.0) return std::make_shared<WidePlan<CauchyBuckets>>(options, p);
  return std::make_shared<WidePlan<StableSums>>(options, p, p);
}

std::shared_ptr<const Plan> distinct_plan(const Options& options) {
  return std::make_shared<DistinctPlan>(options);
}

Norm::Norm(double p, const Options& options) : Sketch(norm_plan(options, p)) {}

Estimate Norm::estimate() const {
  const double p = shape().front().second;
  const double unit = plan<Plan>().unit();
  if (p == 2.0) {
    counters().check_range();
    const SquareSums& table = plan<SquaresPlan>().table;
    return scaled(table.norm(table.squares(counters(), {})), unit);
  }
  const Estimate found =
      scaled(p == 1.0 ? plan<WidePlan<CauchyBuckets>>().table.norm(counters().wide)
                      : plan<WidePlan<StableSums>>().table.norm(counters().wide),
             unit);
  const double least = p <= 1.0 ? std::abs(total()) : 0.0;
  return {std::max(found.value, least), std::max(found.lower, least), std::max(found.upper, least)};
}

Distinct::Distinct(const Options& options) : Sketch(distinct_plan(options)) {}

Estimate Distinct::estimate() const { return plan<DistinctPlan>().table.count(counters()); }

}  // namespace lowdist::stream
