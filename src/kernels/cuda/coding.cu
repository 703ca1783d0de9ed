// With u = x - a and v = y - b for the centres a and b of the two cells,
//
//   |x - y|^2 = |x - b|^2 + |y - a|^2 - |a - b|^2 - 2 u.v,
//
// so a row is rounded to bytes once, in its own cell's frame, and serves against every other cell.
// Rounding moves 2 u.v by at most a slack for each of the two rows, which goes into their terms.
#include "kernels/cuda/coding.h"

#include <cmath>
#include <cub/block/block_reduce.cuh>
#include <limits>

#include "kernels/cuda/keys.cuh"

namespace lowdist::cuda {
namespace {

constexpr float kHuge = std::numeric_limits<float>::infinity();
/// In 2 |e| |v| <= |e|^2 / kBalance + kBalance |v|^2, this is near the usual |e| / |v|.
constexpr double kBalance = 1.0 / 128.0;
/// Covers the roundings of a bound in float.
constexpr double kRounding = 0x1p-18;
/// Covers their underflow.
constexpr double kVanishing = 0x1p-100;
/// Rows that are farther out would overflow a float. They get no bound, and all their pairs
/// survive.
constexpr double kLargestCoordinate = 0x1p45;
constexpr double kLargestKey = 0x1p112;

/// Categories that agree modulo this count as a match, which can only lower a bound.
__host__ __device__ inline unsigned category_slots(const Rows& shape) {
  constexpr std::size_t kMostPlanes = 5;
  return 1U << (shape.planes < kMostPlanes ? shape.planes : kMostPlanes);
}

/// Rows that are all equal have no planes.
__host__ __device__ inline std::size_t padded_columns(const Rows& shape) {
  return shape.planes == 0 ? 0 : shape.dims / shape.planes * kWarp;
}

template <class Combine>
__device__ double across_warp(double value, const Combine& combine) {
  for (int half = kWarp / 2; half > 0; half /= 2) {
    value = combine(value, __shfl_xor_sync(kWholeWarp, value, half));
  }
  return value;
}

__device__ double warp_sum(double value) {
  return across_warp(value, [](double x, double y) { return x + y; });
}

__device__ double warp_max(double value) {
  return across_warp(value, [](double x, double y) { return fmax(x, y); });
}

/// The row of this thread's warp, less its cell's centre, in scaled units.
template <class T>
struct Residual {
  __device__ Residual(const FramesView& frames, const RowsView& rows, std::size_t place, Id cell)
      : row(rows, place),
        centre(frames.centres, cell),
        scale(frames.scale),
        dims(static_cast<unsigned>(rows.stored.dims)) {}

  __device__ double operator[](unsigned dim) const {
    return dim < dims ? (row[dim] - centre[dim]) * scale : 0.0;
  }

  Row<T> row;
  Row<T> centre;
  double scale;
  unsigned dims;
};

/// Leaves each row's slack, negated, as its term for cell 0.
template <class T>
__global__ void code_bytes_kernel(FramesView frames, RowsView rows, Slice slice,
                                  const std::uint64_t* assignments, double levels, CodesView out) {
  const std::size_t place = slice.first + thread_number() / kWarp;
  const unsigned lane = threadIdx.x % kWarp;
  if (place >= slice.end) return;
  const Residual<T> residual(frames, rows, place, assignments[place] >> 32);
  double largest = 0.0;
  for (unsigned dim = lane; dim < residual.dims; dim += kWarp) {
    largest = fmax(largest, fabs(residual[dim]));
  }
  largest = warp_max(largest);
  const bool is_wild = largest > kLargestCoordinate;
  const float step = is_wild || largest < 0x1p-50 ? 0.0F : __double2float_ru(largest / levels);
  const double inverse = step == 0.0F ? 0.0 : 1.0 / step;

  double squares = 0.0;
  double errors = 0.0;
  for (unsigned dim = lane; dim < out.width; dim += kWarp) {
    const double value = is_wild ? 0.0 : residual[dim];
    const double code = rint(value * inverse);
    const double error = value - code * step;
    squares += value * value;
    errors += error * error;
    out.codes[place * out.width + dim] = static_cast<std::uint8_t>(static_cast<int>(code));
  }
  squares = warp_sum(squares);
  errors = warp_sum(errors);
  if (lane != 0) return;
  const double length = sqrt(squares) + sqrt(errors);
  const double slack = 1.01 * (errors / kBalance + kBalance * length * length);
  out.steps[place] = step;
  out.norms[place] = is_wild ? kHuge : __double2float_ru(squares);
  out.terms[place] = is_wild ? -kHuge : __double2float_rd(-slack);
}

__global__ void add_centre_keys_kernel(FramesView frames, RowsView rows, Slice slice,
                                       const std::uint64_t* assignments, CodesView out) {
  const Team team(rows.stored, slice.first);
  if (team.item >= slice.end) return;
  const double slack = team.leads ? -out.terms[team.item] : 0.0;
  const double* from_own = frames.centre_keys + (assignments[team.item] >> 32) * frames.cells;
  for (Id cell = 0; cell < frames.cells; ++cell) {
    const double key =
        team_key(Norm::l2, rows, team.item, frames.centres, cell) * frames.scale * frames.scale;
    if (!team.leads) continue;
    const double between = from_own[cell] * frames.scale * frames.scale;
    const double term = key * (1.0 - kRounding) - between * (0.5 + kRounding) - slack - kVanishing;
    out.terms[std::size_t{cell} * out.count + team.item] =
        fmax(key, between) < kLargestKey ? __double2float_rd(term) : -kHuge;
  }
}

/// For sums and maxima of differences, a code is the residual in floats. Clamping it stretches no
/// distance.
template <class T>
__global__ void code_floats_kernel(FramesView frames, RowsView rows, Slice slice, CodesView out) {
  const std::size_t place = slice.first + thread_number() / kWarp;
  const unsigned lane = threadIdx.x % kWarp;
  if (place >= slice.end) return;
  const Residual<T> residual(frames, rows, place, 0);
  auto* code = reinterpret_cast<float*>(out.codes + place * out.width);
  double length = 0.0;
  for (unsigned dim = lane; dim < out.width / sizeof(float); dim += kWarp) {
    const double value = fmin(fmax(residual[dim], -0x1p100), 0x1p100);
    code[dim] = static_cast<float>(value);
    length = frames.norm == Norm::l1 ? length + fabs(value) : fmax(length, fabs(value));
  }
  length = frames.norm == Norm::l1 ? warp_sum(length) : warp_max(length);
  if (lane != 0) return;
  out.steps[place] = 1.0F;
  out.norms[place] = kHuge;
  out.terms[place] = __double2float_rd(-0x1p-22 * length - kVanishing);
}

/// A column's code has a one at its category, so that the product counts the matches.
__global__ void code_categories_kernel(RowsView rows, Slice slice, CodesView out) {
  const std::size_t place = slice.first + thread_number() / kWarp;
  const unsigned lane = threadIdx.x % kWarp;
  if (place >= slice.end) return;
  const Rows& shape = rows.stored;
  const std::uint32_t* words = Row<std::uint32_t>(rows, place).values;
  const unsigned slots = category_slots(shape);
  const std::size_t columns = padded_columns(shape);
  for (std::size_t column = lane; column < columns; column += kWarp, words += shape.planes) {
    unsigned category = 0;
    for (unsigned plane = 0; 1U << plane < slots; ++plane) {
      category |= (words[plane] >> lane & 1U) << plane;
    }
    out.codes[place * out.width + column * slots + category] = 1;
  }
  if (lane != 0) return;
  out.steps[place] = 1.0F;
  out.norms[place] = kHuge;
  out.terms[place] = 0.5F * static_cast<float>(columns);
}

__global__ void assign_cells_kernel(FramesView frames, RowsView rows, Slice slice, Id scramble,
                                    std::uint64_t* assignments) {
  const Team team(rows.stored, slice.first);
  if (team.item >= slice.end) return;
  Id nearest = 0;
  double least = kHuge;
  for (Id cell = 0; frames.cells > 1 && cell < frames.cells; ++cell) {
    const double key = team_key(Norm::l2, rows, team.item, frames.centres, cell);
    nearest = key < least ? cell : nearest;
    least = fmin(least, key);
  }
  const Id scrambled = static_cast<Id>(team.item) * scramble;
  if (team.leads) assignments[team.item] = std::uint64_t{nearest} << 32 | scrambled;
}

__global__ void least_terms_kernel(CodesView codes, const Id* starts, float* least) {
  const float* terms = codes.terms + std::size_t{blockIdx.y} * codes.count;
  float own = kHuge;
  for (Id place = starts[blockIdx.x] + threadIdx.x; place < starts[blockIdx.x + 1];
       place += kBlockThreads) {
    own = fminf(own, __fsub_rd(terms[place], codes.norms[place]));
  }
  own = cub::BlockReduce<float, kBlockThreads>().Reduce(
      own, [](float x, float y) { return fminf(x, y); });
  if (threadIdx.x == 0) least[blockIdx.y * gridDim.x + blockIdx.x] = own;
}

}  // namespace

std::size_t code_width(Norm norm, const Rows& shape) {
  if (norm == Norm::hamming) {
    return std::max(round_up(padded_columns(shape) * category_slots(shape), kChunk), kChunk);
  }
  return round_up(shape.dims * (norm == Norm::l2 ? 1 : sizeof(float)), kChunk);
}

float product_factor(Norm norm, const Rows& shape) {
  if (norm == Norm::l2) return -2.0F;
  if (norm == Norm::hamming) return -1.0F;
  // A float sum may be high by a rounding for each of its terms.
  return 1.0F - 0x1p-23F * static_cast<float>((norm == Norm::l1 ? shape.dims : 0) + 8);
}

void assign_cells(const FramesView& frames, const RowsView& rows, Slice slice, Id scramble,
                  std::uint64_t* assignments) {
  launch(assign_cells_kernel, (slice.end - slice.first) * team_size(rows.stored), frames, rows,
         slice, scramble, assignments);
}

void code_rows(const FramesView& frames, const RowsView& rows, Slice slice,
               const std::uint64_t* assignments, const CodesView& out) {
  const bool floats = rows.stored.type == Rows::Type::float32;
  const std::size_t count = slice.end - slice.first;
  if (frames.norm == Norm::hamming) {
    fill_bytes(out.codes + slice.first * out.width, 0, count * out.width);
    launch(code_categories_kernel, count * kWarp, rows, slice, out);
  } else if (frames.norm != Norm::l2) {
    launch(floats ? code_floats_kernel<float> : code_floats_kernel<double>, count * kWarp, frames,
           rows, slice, out);
  } else {
    // The product of the longest rows must fit 32 bits.
    const double levels =
        std::floor(std::min(127.0, std::sqrt(0x1p31 / static_cast<double>(rows.stored.dims + 1))));
    launch(floats ? code_bytes_kernel<float> : code_bytes_kernel<double>, count * kWarp, frames,
           rows, slice, assignments, levels, out);
    launch(add_centre_keys_kernel, count * team_size(rows.stored), frames, rows, slice, assignments,
           out);
  }
}

void least_terms(const CodesView& codes, const Id* starts, Id cells, float* least) {
  least_terms_kernel<<<dim3(cells, cells), kBlockThreads>>>(codes, starts, least);
  check_launch();
}

}  // namespace lowdist::cuda
