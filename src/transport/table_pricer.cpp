// Pricing by a table of all costs, for small problems.
#include <algorithm>
#include <bit>

#include "core/buffer.h"
#include "kernels/distance.h"
#include "kernels/targets.h"
#include "transport/pricer.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "transport/table_pricer.cpp"
#include <hwy/foreach_target.h>

#include "kernels/norms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lowdist::HWY_NAMESPACE {
namespace {

void take_square_roots(std::span<double> keys) {
  for (std::size_t first = 0; first < keys.size(); first += kDoubleLanes) {
    hn::Store(hn::Sqrt(hn::Load(kDoubles, &keys[first])), kDoubles, &keys[first]);
  }
}

/// Fills the keys of short rows, rounding as `row_keys` does, but a vector of sinks at a time.
template <Norm N>
void fill_keys(const transport::Sides<Rows>& points,
               const transport::Sides<std::span<const Id>>& rows, transport::CostTable& table) {
  const std::size_t dims = points[0].dims;
  double point[kernels::kSequentialDims];
  Buffer<double> columns(dims * table.width, 0.0);
  for (std::size_t sink = 0; sink < rows[1].size(); ++sink) {
    points[1].read(rows[1][sink], point);
    for (std::size_t dim = 0; dim < dims; ++dim) columns[dim * table.width + sink] = point[dim];
  }
  for (std::size_t source = 0; source < table.lines; ++source) {
    points[0].read(rows[0][source], point);
    for (std::size_t first = 0; first < table.width; first += kDoubleLanes) {
      Doubles keys = hn::Zero(kDoubles);
      for (std::size_t dim = 0; dim < dims; ++dim) {
        keys =
            accumulate<N>(keys, hn::Sub(hn::Set(kDoubles, point[dim]),
                                        hn::Load(kDoubles, &columns[dim * table.width + first])));
      }
      hn::Store(keys, kDoubles, &table.costs[source * table.width + first]);
    }
  }
}

void fill_short_keys(Norm norm, const transport::Sides<Rows>& points,
                     const transport::Sides<std::span<const Id>>& rows,
                     transport::CostTable& table) {
  if (norm == Norm::l2) return fill_keys<Norm::l2>(points, rows, table);
  if (norm == Norm::l1) return fill_keys<Norm::l1>(points, rows, table);
  fill_keys<Norm::linf>(points, rows, table);
}

/// Each line of `costs` is as long as the weights.
void scan_table(const double* costs, const neighbors::WeightedRequest& request,
                std::span<neighbors::Offer> lists) {
  const std::span<const double> weights = request.weights;
  for (std::size_t line = 0; line < request.limits.size(); ++line, costs += weights.size()) {
    const auto totals = [&](std::size_t first) HWY_ATTR {
      return hn::Add(hn::Load(kDoubles, costs + first), hn::LoadU(kDoubles, &weights[first]));
    };
    neighbors::OfferList list(request, lists, line);
    Doubles least = totals(0);
    for (std::size_t first = kDoubleLanes; first < weights.size(); first += kDoubleLanes) {
      least = hn::Min(least, totals(first));
    }
    if (hn::AllFalse(kDoubles, hn::Lt(least, hn::Set(kDoubles, list.limit())))) continue;

    // The lanes' minima are different nodes, so they bound the list's last total.
    HWY_ALIGN double minima[kDoubleLanes];
    hn::Store(least, kDoubles, minima);
    Doubles last = hn::Set(kDoubles, list.limit());
    for (const double minimum : minima) {
      const Doubles bound = hn::Set(kDoubles, minimum);
      const bool enough = hn::CountTrue(kDoubles, hn::Le(least, bound)) >= request.length;
      last = hn::Min(last, hn::Set(kDoubles, enough ? minimum : kInfinity));
    }
    for (std::size_t begin = 0; begin < weights.size(); begin += 64) {
      std::uint64_t nodes = 0;
      for (std::size_t first = begin; first < std::min(begin + 64, weights.size());
           first += kDoubleLanes) {
        nodes |= std::uint64_t{lane_bits(kDoubles, hn::Le(totals(first), last))} << (first - begin);
      }
      for (; nodes != 0; nodes &= nodes - 1) {
        const auto node =
            static_cast<Id>(begin + static_cast<std::size_t>(std::countr_zero(nodes)));
        list.offer(costs[node], weights[node], node);
      }
    }
  }
}

}  // namespace
}  // namespace lowdist::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdist {

HWY_EXPORT(take_square_roots);
HWY_EXPORT(fill_short_keys);
HWY_EXPORT(scan_table);

namespace transport {
namespace {

/// Lines are padded to a multiple of the widest vector.
constexpr std::size_t kLineUnit = 8;

CostTable blank_table(std::size_t lines, std::size_t nodes) {
  const std::size_t width = round_up(nodes, kLineUnit);
  return {lines, width, Buffer<double>(lines * width, kInfinity)};
}

class TablePricer final : public Pricer {
 public:
  TablePricer(Norm norm, CostShape shape, Sides<Rows> points, Sides<std::span<const Id>> rows) {
    const std::size_t sinks = rows[kSinks].size();
    CostTable& table = tables_[kSources] = blank_table(rows[kSources].size(), sinks);
    const bool is_short = norm != Norm::hamming && points[0].dims <= kernels::kSequentialDims;
    if (is_short) HWY_DYNAMIC_DISPATCH(fill_short_keys)(norm, points, rows, table);
    for (std::size_t source = 0; source < table.lines; ++source) {
      const std::span<double> line = table.costs.slice(source * table.width, table.width);
      if (!is_short) {
        kernels::row_keys(norm, points[kSources], rows[kSources][source], points[kSinks],
                          rows[kSinks], line.data());
      }
      if (shape == CostShape::root) HWY_DYNAMIC_DISPATCH(take_square_roots)(line);
      if (shape == CostShape::arc) {
        for (double& key : line) key = cost_of(shape, key);
      }
      std::ranges::fill(line.subspan(sinks), kInfinity);
    }
  }

  [[nodiscard]] double cost(Id source, Id sink) const override {
    return tables_[kSources].line(source)[sink];
  }

  [[nodiscard]] const CostTable* table() const override { return &tables_[kSources]; }

  std::span<const Offer> cheapest(std::size_t side, std::span<const double> potentials,
                                  std::span<const double> limits, std::size_t length) override {
    CostTable& table = tables_[side];
    if (table.lines == 0) {
      table = blank_table(limits.size(), potentials.size());
      for (Id sink = 0; sink < table.lines; ++sink) {
        for (Id source = 0; source < potentials.size(); ++source) {
          table.costs[sink * table.width + source] = cost(source, sink);
        }
      }
    }
    weights_.assign(table.width, 0.0);
    std::ranges::transform(potentials, weights_.begin(), std::negate());
    lists_.resize(limits.size() * length);
    HWY_DYNAMIC_DISPATCH(scan_table)
    (table.line(0), neighbors::WeightedRequest{CostShape::key, weights_, limits, length}, lists_);
    return lists_;
  }

 private:
  Sides<CostTable> tables_;  ///< The sinks' is made when they first ask.
  std::vector<double> weights_;
  std::vector<Offer> lists_;
};

}  // namespace

std::unique_ptr<Pricer> make_table_pricer(Norm norm, CostShape shape, Sides<Rows> points,
                                          Sides<std::span<const Id>> rows) {
  return std::make_unique<TablePricer>(norm, shape, points, rows);
}

}  // namespace transport
}  // namespace lowdist
#endif
