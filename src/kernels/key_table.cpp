#include "kernels/key_table.h"

#include <algorithm>

#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/key_table.cpp"
#include <hwy/foreach_target.h>

#include "kernels/lines-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lowdist::HWY_NAMESPACE {
namespace {

/// Adds `dims` columns to the keys of some points, which start at zero unless they are `begun`.
template <std::size_t Points, class T>
HWY_INLINE void key_tile(const Line* columns, std::size_t dims, const T* point, std::size_t stride,
                         std::size_t lanes, bool begun, Line* keys) {
  constexpr std::size_t kVectors = 4;
  for (std::size_t lane = 0; lane < lanes; lane += kVectors * kDoubleLanes) {
    Doubles sums[Points * kVectors];
#pragma GCC unroll 16
    for (std::size_t index = 0; index < Points * kVectors; ++index) {
      sums[index] =
          begun ? get(keys[index / kVectors], lane + index % kVectors * kDoubleLanes) : splat(0);
    }
    std::size_t dim = 0;
    do {
#pragma GCC unroll 16
      for (std::size_t index = 0; index < Points * kVectors; ++index) {
        const Doubles gap = hn::Sub(splat(point[index / kVectors * stride + dim]),
                                    get(columns[dim], lane + index % kVectors * kDoubleLanes));
        sums[index] = hn::MulAdd(gap, gap, sums[index]);
      }
    } while (++dim < dims);
#pragma GCC unroll 16
    for (std::size_t index = 0; index < Points * kVectors; ++index) {
      put(sums[index], keys[index / kVectors], lane + index % kVectors * kDoubleLanes);
    }
  }
}

void key_table(const Line* columns, const Rows& points, std::size_t first, std::span<Line> keys,
               std::size_t lanes) {
  if (lanes < kTableRows) std::ranges::fill(keys, Line{});
  constexpr std::size_t kPoints = kTileSums / 4;
  constexpr std::size_t kRun = 96;  // Columns that stay in the first-level cache.
  points.visit(first, [&, stride = points.stride](const auto* top) HWY_ATTR {
    for (std::size_t dim = 0; dim < points.dims; dim += kRun) {
      const std::size_t dims = std::min(kRun, points.dims - dim);
      const auto* run = top + dim;
      std::size_t line = 0;
      for (; line + kPoints <= keys.size(); line += kPoints) {
        key_tile<kPoints>(columns + dim, dims, run + line * stride, stride, lanes, dim > 0,
                          &keys[line]);
      }
      for (; line < keys.size(); ++line) {
        key_tile<1>(columns + dim, dims, run + line * stride, stride, lanes, dim > 0, &keys[line]);
      }
    }
  });
}

kernels::NearestTwo nearest_two(std::span<const Line> keys) {
  kernels::NearestTwo found;
  // Two vectors at a time hide the latency of a comparison.
  for (std::size_t lane = 0; lane < kTableRows; lane += 2 * kDoubleLanes) {
    Doubles least[2] = {splat(kInfinity), splat(kInfinity)};
    Doubles second[2] = {splat(kInfinity), splat(kInfinity)};
    Doubles least_at[2] = {splat(0), splat(0)};
    Doubles second_at[2] = {splat(0), splat(0)};
    Doubles at = splat(0);
    for (const Line& line : keys) {
      for (std::size_t half = 0; half < 2; ++half) {
        const Doubles key = get(line, lane + half * kDoubleLanes);
        const auto wins = hn::Lt(key, least[half]);
        second_at[half] = hn::IfThenElse(
            wins, least_at[half], hn::IfThenElse(hn::Lt(key, second[half]), at, second_at[half]));
        least_at[half] = hn::IfThenElse(wins, at, least_at[half]);
        second[half] = hn::Min(second[half], hn::Max(key, least[half]));
        least[half] = hn::Min(key, least[half]);
      }
      at = hn::Add(at, splat(1));
    }
    for (std::size_t half = 0; half < 2; ++half) {
      put(least[half], found.key, lane + half * kDoubleLanes);
      put(least_at[half], found.line, lane + half * kDoubleLanes);
      put(second[half], found.second_key, lane + half * kDoubleLanes);
      put(second_at[half], found.second_line, lane + half * kDoubleLanes);
    }
  }
  return found;
}

std::size_t mark_within(std::span<const Line> keys, const Line& reach, const double* margins,
                        std::uint32_t* masks) {
  std::size_t marked = 0;
  for (const Line& line : keys) {
    const Doubles margin = splat(*margins++);
    std::uint32_t mask = 0;
    for (std::size_t lane = 0; lane < kTableRows; lane += kDoubleLanes) {
      const Doubles limit = hn::Add(get(reach, lane), margin);
      mask |= lane_bits(kDoubles, hn::Le(get(line, lane), hn::Mul(limit, limit))) << lane;
    }
    marked += static_cast<std::size_t>(__builtin_popcount(mask));
    *masks++ = mask;
  }
  return marked;
}

void add_savings(std::span<const Line> keys, const Line& current, const Line& weights,
                 double* savings) {
  for (const Line& line : keys) {
    Doubles sum = splat(0);
    for (std::size_t lane = 0; lane < kTableRows; lane += kDoubleLanes) {
      const Doubles saved = hn::Max(hn::Sub(get(current, lane), get(line, lane)), splat(0));
      sum = hn::MulAdd(saved, get(weights, lane), sum);
    }
    *savings++ += total(sum);
  }
}

void take_roots(std::span<Line> keys) {
  for (Line& line : keys) {
    for (std::size_t lane = 0; lane < kTableRows; lane += kDoubleLanes) {
      put(hn::Sqrt(get(line, lane)), line, lane);
    }
  }
}

void add_lines(std::span<const Line> lines, const double* factors, Line& lane_sums) {
  Line sums{};
  for (const Line& line : lines) {
    const Doubles factor = splat(*factors++);
    for (std::size_t lane = 0; lane < kTableRows; lane += kDoubleLanes) {
      put(hn::MulAdd(get(line, lane), factor, get(sums, lane)), sums, lane);
    }
  }
  for (std::size_t lane = 0; lane < kTableRows; ++lane) lane_sums[lane] += sums[lane];
}

void add_lanes(std::span<const Line> lines, const Line& factors, double* line_sums) {
  for (const Line& line : lines) {
    Doubles sum = splat(0);
    for (std::size_t lane = 0; lane < kTableRows; lane += kDoubleLanes) {
      sum = hn::MulAdd(get(line, lane), get(factors, lane), sum);
    }
    *line_sums++ += total(sum);
  }
}

void add_offsets(const Rows& rows, std::span<const kernels::Transfer> transfers,
                 const double* anchors, double* sums) {
  rows.visit(0, [&, dims = rows.dims](const auto* top) HWY_ATTR {
    for (std::size_t index = 0; index < transfers.size(); ++index) {
      const auto [row, group, weight] = transfers[index];
      const auto* next =
          top + transfers[std::min(index + 2, transfers.size() - 1)].row * rows.stride;
      const auto* values = top + row * rows.stride;
      const double* anchor = anchors + group * dims;
      double* sum = sums + group * dims;
      const double factor = rows.multiplier(row);
      std::size_t dim = 0;
      for (; dim + kDoubleLanes <= dims; dim += kDoubleLanes) {
        __builtin_prefetch(next + dim);
        const Doubles offset =
            hn::Sub(hn::Mul(load_doubles(values + dim), splat(factor)), load_doubles(anchor + dim));
        hn::StoreU(hn::MulAdd(offset, splat(weight), load_doubles(sum + dim)), kDoubles, sum + dim);
      }
      for (; dim < dims; ++dim) sum[dim] += (values[dim] * factor - anchor[dim]) * weight;
    }
  });
}

}  // namespace
}  // namespace lowdist::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdist {

HWY_EXPORT(key_table);
HWY_EXPORT(nearest_two);
HWY_EXPORT(mark_within);
HWY_EXPORT(add_savings);
HWY_EXPORT(take_roots);
HWY_EXPORT(add_lines);
HWY_EXPORT(add_lanes);
HWY_EXPORT(add_offsets);

void kernels::load_columns(const Rows& rows, std::span<const Id> ids, Line* columns) {
  rows.visit(0, [&, dims = rows.dims](const auto* top) {
    for (std::size_t lane = 0; lane < kTableRows; ++lane) {
      const Id row = ids[std::min(lane, ids.size() - 1)];
      const auto* values = top + row * rows.stride;
      const double factor = rows.multiplier(row);
      for (std::size_t dim = 0; dim < dims; ++dim) columns[dim][lane] = values[dim] * factor;
    }
  });
}

void kernels::key_table(const Line* columns, const Rows& points, std::size_t first,
                        std::span<Line> keys, std::size_t lanes) {
  HWY_DYNAMIC_DISPATCH(key_table)(columns, points, first, keys, lanes);
}

kernels::NearestTwo kernels::nearest_two(std::span<const Line> keys) {
  return HWY_DYNAMIC_DISPATCH(nearest_two)(keys);
}

std::size_t kernels::mark_within(std::span<const Line> keys, const Line& reach,
                                 const double* margins, std::uint32_t* masks) {
  return HWY_DYNAMIC_DISPATCH(mark_within)(keys, reach, margins, masks);
}

void kernels::add_savings(std::span<const Line> keys, const Line& current, const Line& weights,
                          double* savings) {
  HWY_DYNAMIC_DISPATCH(add_savings)(keys, current, weights, savings);
}

void kernels::take_roots(std::span<Line> keys) { HWY_DYNAMIC_DISPATCH(take_roots)(keys); }

void kernels::add_lines(std::span<const Line> lines, const double* factors, Line& lane_sums) {
  HWY_DYNAMIC_DISPATCH(add_lines)(lines, factors, lane_sums);
}

void kernels::add_lanes(std::span<const Line> lines, const Line& factors, double* line_sums) {
  HWY_DYNAMIC_DISPATCH(add_lanes)(lines, factors, line_sums);
}

void kernels::add_offsets(const Rows& rows, std::span<const Transfer> transfers,
                          const double* anchors, double* sums) {
  HWY_DYNAMIC_DISPATCH(add_offsets)(rows, transfers, anchors, sums);
}

}  // namespace lowdist
#endif
