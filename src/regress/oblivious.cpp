#include "regress/oblivious.h"

#include <algorithm>
#include <vector>

#include "core/buffer.h"
#include "kernels/strips.h"
#include "regress/panels.h"

namespace lowdist::regress {
namespace {

constexpr std::size_t kStripWidth = kernels::kStrip<double>;
constexpr std::size_t kScatteredRows = 64;

struct SparseJob {
  const DataMatrix& matrix;
  const sketch::SparseSigns& map;
  std::uint64_t first_row;
  std::span<const double> weights;

  [[nodiscard]] double weight(std::size_t row) const {
    return weights.empty() ? 1.0 : weights[row];
  }
};

/// Copies the columns from `column` on of the rows from `first` on to `strip`, as far as they go.
void read_strip(const DataMatrix& matrix, std::size_t first, std::size_t column, Block strip) {
  const std::size_t stored = matrix.stored_columns();
  const std::size_t width = std::min(kStripWidth, stored - column);
  visit_panel(matrix, first, strip.rows, [&](auto panel) {
    if (by_rows(matrix)) {
      const std::size_t later = first + 2 * strip.rows <= matrix.rows() ? strip.rows : 0;
      for (std::size_t row = 0; row < strip.rows; ++row) {
        prefetch_bytes(&panel(row + later, column), width * sizeof(*panel.data));
        if (width == kStripWidth) {  // A fixed length needs no call.
          for (std::size_t lane = 0; lane < kStripWidth; ++lane) {
            strip(row, lane) = panel(row, column + lane);
          }
        } else {
          std::copy_n(&panel(row, column), width, &strip(row, 0));
        }
      }
      return;
    }
    for (std::size_t lane = 0; lane < width; ++lane) {
      if (first + 2 * strip.rows <= matrix.rows()) {
        prefetch_bytes(&panel(column + lane, strip.rows), strip.rows * sizeof(*panel.data));
      }
      for (std::size_t row = 0; row < strip.rows; ++row)
        strip(row, lane) = panel(column + lane, row);
    }
  });
  if (width == kStripWidth || !matrix.has_intercept()) return;
  for (std::size_t row = 0; row < strip.rows; ++row) strip(row, width) = 1.0;
}

/// Sketches the rows from `begin` to `end`, in as many columns from `column` on as `out` has rows.
void sketch_strips(const SparseJob& job, std::size_t begin, std::size_t end, std::size_t column,
                   Block out, Executor& executor) {
  const std::size_t each = job.map.sparsity();
  const std::size_t strips = divide_up(out.rows, kStripWidth);
  const std::size_t strip_size = out.columns * kStripWidth;
  Buffer<double> sums(strips * strip_size, 0.0);
  Buffer<double> values(kScatteredRows * kStripWidth, 0.0);
  Buffer<kernels::Target> targets(kScatteredRows * each);
  for (std::size_t first = begin; first < end; first += kScatteredRows) {
    if ((first - begin) % (64 * kScatteredRows) == 0) executor.poll();
    const Block strip{values.data(), std::min(kScatteredRows, end - first), kStripWidth,
                      kStripWidth};
    for (std::size_t row = 0; row < strip.rows; ++row) {
      job.map.column(job.first_row + first + row, &targets[row * each]);
    }
    for (std::size_t index = 0; index < strips; ++index) {
      read_strip(job.matrix, first, column + index * kStripWidth, strip);
      const std::size_t width = std::min(kStripWidth, out.rows - index * kStripWidth);
      for (std::size_t row = 0; row < strip.rows && !job.weights.empty(); ++row) {
        for (double& value : strip.row(row).first(width)) value *= job.weights[first + row];
      }
      kernels::scatter(kernels::StripScatter<double>{
          strip.data, targets.slice(0, strip.rows * each), each, &sums[index * strip_size]});
    }
  }
  for (std::size_t index = 0; index < strips; ++index) {
    const std::size_t width = std::min(kStripWidth, out.rows - index * kStripWidth);
    kernels::transpose({&sums[index * strip_size], out.columns, width, kStripWidth},
                       out.row_range(index * kStripWidth, width));
  }
}

/// Tasks take groups of columns, whose sums fit the cache. If those are few, they split the rows.
void sketch_dense_rows(const SparseJob& job, Block out, Executor& executor) {
  constexpr std::size_t kGroup = 4 * kStripWidth;
  const std::size_t rows = job.matrix.rows();
  const std::size_t groups = divide_up(out.rows, kGroup);
  const std::size_t parts =
      std::clamp<std::size_t>(rows / (16 * out.columns), 1, divide_up(8, groups));
  std::vector<Dense> others(parts - 1, Dense(parts > 1 ? out.rows : 0, out.columns));
  executor.for_each(groups * parts, 1, [&](std::size_t task) {
    const std::size_t part = task % parts;
    const std::size_t column = task / parts * kGroup;
    const Block sums = part == 0 ? out : others[part - 1].block();
    sketch_strips(job, part * rows / parts, (part + 1) * rows / parts, column,
                  sums.row_range(column, std::min(kGroup, out.rows - column)), executor);
  });
  executor.for_each(out.rows, block_for(out.columns), [&](std::size_t column) {
    for (const Dense& other : others) kernels::add_scaled(1.0, other.row(column), out.row(column));
  });
}

/// Each task fills one of the map's blocks of outputs.
void sketch_sparse_rows(const SparseJob& job, Block out, Executor& executor) {
  executor.for_each(out.rows, block_for(out.columns),
                    [&](std::size_t column) { std::ranges::fill(out.row(column), 0.0); });
  executor.for_each(job.map.sparsity(), 1, [&](std::size_t block) {
    std::vector<kernels::Target> targets(job.map.sparsity());
    for (std::size_t row = 0; row < job.matrix.rows(); ++row) {
      if (row % 4096 == 0) executor.poll();
      job.map.column(job.first_row + row, targets.data());
      const double factor = (1.0 - 2.0 * (targets[block].bits & 1)) * job.weight(row);
      double* sums = &out(0, targets[block].row());
      job.matrix.for_entries(row, [&](std::size_t column, double value) {
        sums[column * out.stride] += factor * value;
      });
    }
  });
}

void read_column(const DataMatrix& matrix, std::size_t column, std::span<double> out) {
  if (column == matrix.stored_columns()) {
    std::ranges::fill(out, 1.0);
  } else if (const SparseView* rows = matrix.sparse()) {
    std::ranges::fill(out, 0.0);
    visit_entries(*rows, 0, out.size(), [&](auto row, auto place, double value) {
      if (place == column) out[row] = value;
    });
  } else {
    visit_panel(matrix, 0, out.size(), [&](auto panel) {
      for (std::size_t row = 0; row < out.size(); ++row) {
        out[row] = by_rows(matrix) ? panel(row, column) : panel(column, row);
      }
    });
  }
}

}  // namespace

void sparse_sketch(const DataMatrix& matrix, const sketch::SparseSigns& map, Block out,
                   Executor& executor, std::uint64_t first_row, std::span<const double> weights) {
  const SparseJob job{matrix, map, first_row, weights};
  if (matrix.sparse() != nullptr || matrix.columns() == 1) {
    sketch_sparse_rows(job, out, executor);
  } else {
    sketch_dense_rows(job, out, executor);
  }
  executor.for_each(out.rows, block_for(out.columns), [&, scale = map.scale()](std::size_t column) {
    for (double& sum : out.row(column)) sum *= scale;
  });
}

std::size_t fullest_output(const sketch::SparseSigns& map, std::size_t rows, Executor& executor) {
  const auto count = [&](std::size_t begin, std::size_t end, std::span<double> counts) {
    std::vector<kernels::Target> targets(map.sparsity());
    for (std::size_t row = begin; row < end; ++row) {
      map.column(row, targets.data());
      for (const kernels::Target target : targets) counts[target.row()] += 1.0;
    }
  };
  return static_cast<std::size_t>(
      std::ranges::max(sum_blocks(rows, 4 * kLightBlock, map.outputs(), executor, count)));
}

void dense_sketch(const DataMatrix& matrix, const DrawColumn& draw, double scale, Block out,
                  Executor& executor) {
  const std::size_t batch = std::clamp<std::size_t>((1U << 20) / (out.rows + out.columns), 1, 1024);
  Dense rows(std::min(batch, matrix.rows()), out.rows);
  Dense columns(rows.rows, out.columns);
  for (std::size_t first = 0; first < matrix.rows(); first += batch) {
    executor.stage("sketching", static_cast<double>(first) / static_cast<double>(matrix.rows()));
    const std::size_t count = std::min(batch, matrix.rows() - first);
    executor.for_blocks(count, 32, [&](std::size_t begin, std::size_t end) {
      read_rows(matrix, first + begin, rows.block().row_range(begin, end - begin));
      std::vector<float> drawn(out.columns);
      for (std::size_t row = begin; row < end; ++row) {
        draw(first + row, drawn);
        std::ranges::copy(drawn, columns.row(row).begin());
      }
    });
    executor.for_blocks(out.columns, 256, [&](std::size_t begin, std::size_t end) {
      kernels::multiply(rows.block().row_range(0, count), kernels::Op::transposed,
                        columns.block().row_range(0, count).column_range(begin, end - begin),
                        kernels::Op::plain, out.column_range(begin, end - begin), scale, 1.0);
    });
  }
}

void hadamard_sketch(const DataMatrix& matrix, std::uint64_t seed, Block out, Executor& executor) {
  const sketch::SampledHadamard<double> map(matrix.rows(), out.columns, seed);
  executor.for_tracked_blocks(out.rows, 4, 1.0, [&](std::size_t begin, std::size_t end) {
    Buffer<double> scratch(map.padded());
    for (std::size_t column = begin; column < end; ++column) {
      executor.poll();
      read_column(matrix, column, scratch.slice(0, matrix.rows()));
      map.apply(scratch.data(), scratch.data(), &out(column, 0));
    }
  });
}

}  // namespace lowdist::regress
