#include "neighbors/sweep.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "kernels/distance.h"
#include "kernels/panel.h"

namespace lowdist::neighbors {
namespace {

using kernels::kSiteStrip;
using kernels::kTileSites;

/// Rows up to this long are converted once, and meet a whole tile of sites at a time.
constexpr std::size_t kMostConverted = 64;
/// Leaves room in a float for the sum of kMaxColumns squares.
constexpr int kFloatExponent = 40;

/// Each column's median over a few rows: an origin that outliers do not move.
std::vector<double> middle(const Rows& rows) {
  const std::size_t count = std::min<std::size_t>(rows.count, 9);
  std::vector<double> sample(count * rows.dims);
  for (std::size_t index = 0; index < count; ++index) {
    rows.read((2 * index + 1) * rows.count / (2 * count), &sample[index * rows.dims]);
  }
  std::vector<double> origin(rows.dims);
  std::vector<double> column(count);
  for (std::size_t dim = 0; dim < rows.dims; ++dim) {
    for (std::size_t index = 0; index < count; ++index)
      column[index] = sample[index * rows.dims + dim];
    std::ranges::sort(column);
    origin[dim] = column[count / 2];
  }
  return origin;
}

std::uint64_t low_bits(std::size_t count) {
  return count >= kTileSites ? ~std::uint64_t{0} : (std::uint64_t{1} << count) - 1;
}

}  // namespace

Sweep::Sweep(const Space& space, Executor& executor)
    : space_(space),
      dims_(space.points().dims),
      block_(std::clamp<std::size_t>(round_up(kMaxBlock * 256 / dims_, 8), 8, kMaxBlock)),
      scale_(std::ldexp(1.0, kFloatExponent - std::ilogb(space.largest()))),
      growth_(1.0F + 0x1p-11F + 2.0F * kernels::sum_tolerance(dims_)) {
  if (!is_rough()) return;
  const Rows& rows = space.points();
  if (rows.type == Rows::Type::float32 && rows.multipliers == nullptr &&
      std::abs(std::ilogb(space.largest())) <= kFloatExponent / 2) {
    scale_ = 1.0;
    return;
  }
  origin_ = middle(rows);
  if (dims_ > kMostConverted) return;
  floats_ = Buffer<float>(rows.count * dims_);
  executor.for_blocks(rows.count, block_for(dims_), [&](std::size_t begin, std::size_t end) {
    for (std::size_t row = begin; row < end; ++row) {
      rows.visit(row, [&, factor = rows.multiplier(row)](const auto* values) {
        for (std::size_t dim = 0; dim < dims_; ++dim) {
          floats_[row * dims_ + dim] =
              static_cast<float>((values[dim] * factor - origin_[dim]) * scale_);
        }
      });
    }
  });
}

void Sweep::load(std::span<const Id> rows, const float** coordinates) const {
  if (!is_rough()) return;
  if (origin_.empty()) {
    for (const Id row : rows) __builtin_prefetch(*coordinates++ = space_.points().row<float>(row));
    return;
  }
  if (!floats_.empty()) {
    for (const Id row : rows) __builtin_prefetch(*coordinates++ = &floats_[row * dims_]);
    return;
  }
  thread_local std::vector<float> scratch;
  scratch.resize(std::max(scratch.size(), rows.size() * dims_));
  for (std::size_t index = 0; index < rows.size(); ++index) {
    if (index + 1 < rows.size()) space_.points().prefetch(rows[index + 1]);
    float* out = &scratch[index * dims_];
    kernels::shift_row(space_.points(), rows[index], origin_.data(), {.scale = scale_}, out);
    coordinates[index] = out;
  }
}

void Sweep::add(Sites& sites, Id row) const {
  const std::size_t place = sites.rows_.size();
  sites.rows_.push_back(row);
  if (!is_rough()) return;
  if (place % kSiteStrip == 0) {
    sites.strips_.resize((place + kSiteStrip) * dims_);
    sites.slack_.resize(place + kSiteStrip, std::numeric_limits<float>::infinity());
  }
  const float* values = nullptr;
  load({&row, 1}, &values);
  float* lane = &sites.strips_[place / kSiteStrip * kSiteStrip * dims_ + place % kSiteStrip];
  for (std::size_t dim = 0; dim < dims_; ++dim) lane[dim * kSiteStrip] = values[dim];

  // Rounding moves a pair's length by 2^-23 of the site's own and 2^-24 of itself. For squares,
  // (a + b)^2 <= (1 + t) a^2 + (1 + 1/t) b^2 with t = 2^-12 splits that into growth and slack.
  const double own = origin_.empty() ? 0.0 : with_norm(space_.norm(), [&](auto norm) {
    return kernels::sum_in_order<norm()>(0.0, 0, dims_,
                                         [&](std::size_t dim) { return values[dim]; });
  });
  const double underflow = static_cast<double>(dims_) * 0x1p-120;
  sites.slack_[place] =
      static_cast<float>(own * (space_.norm() == Norm::l2 ? 0x1p-32 : 0x1p-22) + underflow);
}

Sweep::Sites Sweep::sites(std::span<const Id> rows) const {
  Sites all;
  for (const Id row : rows) add(all, row);
  return all;
}

kernels::RoughTile Sweep::tile(std::span<const float* const> rows, const Sites& sites,
                               std::size_t begin, std::size_t end) const {
  return {space_.norm(), dims_, rows, &sites.strips_[begin * dims_],
          divide_up(end - begin, kSiteStrip)};
}

float Sweep::rough_limit(double key) const {
  return static_cast<float>(key * scale_ * (space_.norm() == Norm::l2 ? scale_ : 1.0));
}

void Sweep::prefetch_marked(std::span<const Id> rows, const std::uint64_t* marks,
                            std::uint64_t valid) const {
  for (std::size_t index = 0; !floats_.empty() && index < rows.size(); ++index) {
    if ((marks[index] & valid) != 0) space_.points().prefetch(rows[index]);
    asm volatile("");  // Or the compiler drops the loop as having no effect.
  }
}

template <class Visit>
void Sweep::visit_marked(Id row, const Sites& sites, std::size_t first, std::uint64_t marks,
                         const Visit& visit) const {
  const Rows& rows = space_.points();
  if (dims_ <= kernels::kSequentialDims && space_.norm() == Norm::l2 &&
      rows.multipliers == nullptr) {
    // Choosing a kernel would cost more than the sum.
    return rows.visit(row, [&]<class T>(const T* values) {
      for (; marks != 0; marks &= marks - 1) {
        const std::size_t site = first + std::countr_zero(marks);
        const T* other = rows.row<T>(sites.rows_[site]);
        visit(site, kernels::sum_in_order<Norm::l2>(0.0, 0, dims_, [&](std::size_t dim) {
                return double{values[dim]} - other[dim];
              }));
      }
    });
  }
  Id others[kTileSites];
  double keys[kTileSites];
  std::size_t count = 0;
  for (auto bits = marks; bits != 0; bits &= bits - 1) {
    others[count++] = sites.rows_[first + std::countr_zero(bits)];
  }
  kernels::row_keys(space_.norm(), space_.points(), row, space_.points(), {others, count}, keys);
  for (const double* key = keys; marks != 0; marks &= marks - 1) {
    visit(first + std::countr_zero(marks), *key++);
  }
}

void Sweep::approach(std::span<const Id> rows, const Sites& sites, double floor,
                     std::span<Nearest> nearest, Executor& executor) const {
  const std::size_t count = sites.rows_.size();
  const std::size_t step = dims_ > kMostConverted ? kSiteStrip : kTileSites;
  const float* loaded[kMaxBlock];
  load(rows, loaded);
  std::size_t begin = count;
  for (const Id row : rows) begin = std::min<std::size_t>(begin, nearest[row].seen);

  std::size_t open = rows.size();
  for (begin -= begin % kSiteStrip; begin < count && open > 0; begin += step) {
    if (begin % (16 * kTileSites) >= 15 * kTileSites) executor.poll();
    const std::size_t end = std::min(begin + step, count);
    Id asking[kMaxBlock];
    const float* coordinates[kMaxBlock];
    float limits[kMaxBlock];
    std::size_t size = open = 0;
    for (std::size_t index = 0; index < rows.size(); ++index) {
      const Nearest& known = nearest[rows[index]];
      asking[size] = rows[index];
      coordinates[size] = is_rough() ? loaded[index] : nullptr;
      limits[size] = rough_limit(known.key);
      open += known.key >= floor ? 1 : 0;
      size += known.key >= floor && known.seen < end ? 1 : 0;
    }
    std::uint64_t marks[kMaxBlock];
    if (is_rough()) {
      kernels::mark_nearest(tile({coordinates, size}, sites, begin, end), growth_,
                            &sites.slack_[begin], limits, marks);
    } else {
      std::fill_n(marks, size, ~std::uint64_t{0});
    }
    prefetch_marked({asking, size}, marks, low_bits(end - begin));
    for (std::size_t index = 0; index < size; ++index) {
      Nearest& known = nearest[asking[index]];
      const std::uint64_t unseen = low_bits(end - begin) & ~low_bits(known.seen - begin);
      known.seen = static_cast<Id>(end);
      if ((marks[index] & unseen) == 0) continue;
      visit_marked(asking[index], sites, begin, marks[index] & unseen,
                   [&](std::size_t site, double key) {
                     known.site = key < known.key ? static_cast<Id>(site) : known.site;
                     known.key = std::min(known.key, key);
                   });
    }
  }
}

void Sweep::scan_tile(std::span<const Id> site_rows, std::size_t first_slot, Among among,
                      Visitor& visitor, Executor& executor) const {
  const Sites all = sites(site_rows);
  const std::size_t count = among ? among->size() : space_.points().count;
  for (std::size_t begin = 0; begin < count; begin += block_) {
    if (begin / block_ % 64 == 63) executor.poll();
    double reaches[kTileSites];
    float limits[kTileSites] = {};
    std::uint64_t open = 0;
    for (std::size_t site = 0; site < site_rows.size(); ++site) {
      reaches[site] = visitor.reach(first_slot + site).weight;
      open |= std::uint64_t{reaches[site] >= 0.0} << site;
      if (is_rough()) limits[site] = rough_limit(reaches[site]) * growth_ + all.slack_[site];
    }
    if (open == 0) return;

    const std::size_t size = std::min(block_, count - begin);
    Id rows[kMaxBlock];
    std::iota(rows, rows + size, static_cast<Id>(begin));
    if (among) std::copy_n(among->data() + begin, size, rows);
    std::uint64_t marks[kMaxBlock];
    if (is_rough()) {
      const float* coordinates[kMaxBlock];
      load({rows, size}, coordinates);
      kernels::mark_within(tile({coordinates, size}, all, 0, site_rows.size()), limits, marks);
    } else {
      std::fill_n(marks, size, open);
    }
    prefetch_marked({rows, size}, marks, open);
    for (std::size_t index = 0; index < size; ++index) {
      if ((marks[index] & open) == 0) continue;
      visit_marked(rows[index], all, 0, marks[index] & open, [&](std::size_t site, double key) {
        if (key <= reaches[site]) visitor.visit(first_slot + site, rows[index], key);
      });
    }
  }
}

void Sweep::scan(std::span<const Id> sites, Among among, Visitor& visitor,
                 Executor& executor) const {
  const std::size_t share = round_up(divide_up(sites.size(), executor.threads()), kSiteStrip);
  executor.for_blocks(sites.size(), std::clamp(share, kSiteStrip, kTileSites),
                      [&](std::size_t begin, std::size_t end) {
                        scan_tile(sites.subspan(begin, end - begin), begin, among, visitor,
                                  executor);
                      });
}

}  // namespace lowdist::neighbors
