#include "regress/robust/frame.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/fail.h"
#include "core/random.h"
#include "kernels/factorizations.h"
#include "regress/passes.h"

namespace lowdist::robust {
namespace {

/// Past this cancellation, rows are converted in twice the precision.
constexpr double kMostPlainCancellation = 1e4;

std::size_t rows_per_task(std::size_t width) {
  return round_up(divide_up(1U << 15, width + 8), kPanelRows);
}

/// Copies dense rows into a panel, a cache line of each column at a time.
template <class T>
void copy_dense(const T* data, std::size_t row_stride, std::size_t column_stride,
                std::span<const Id> rows, std::span<const std::size_t> columns, double* panel) {
  constexpr std::size_t kLine = 8;
  for (std::size_t first = 0; first < rows.size(); first += kLine) {
    const T* starts[kLine];
    for (std::size_t i = 0; i < kLine; ++i) {
      starts[i] = data + rows[std::min(first + i, rows.size() - 1)] * row_stride;
      if (column_stride == 1 && first + i + 2 * kLine < rows.size()) {
        prefetch_bytes(data + rows[first + i + 2 * kLine] * row_stride, columns.size() * sizeof(T));
      }
    }
    for (std::size_t k = 0; k < columns.size(); ++k) {
      const std::size_t offset = columns[k] * column_stride;
      for (std::size_t i = 0; i < kLine; ++i) panel[k * kPanelRows + first + i] = starts[i][offset];
    }
  }
}

void copy_sparse(const DataMatrix& matrix, std::span<const Id> rows,
                 std::span<const std::size_t> columns, double* panel) {
  std::fill_n(panel, columns.size() * kPanelRows, 0.0);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    matrix.for_entries(rows[i], [&](std::size_t column, double value) {
      const auto place = std::ranges::lower_bound(columns, column);
      if (place != columns.end() && *place == column) {
        panel[static_cast<std::size_t>(place - columns.begin()) * kPanelRows + i] = value;
      }
    });
  }
}

}  // namespace

Vector sum_panels(std::size_t rows, std::size_t width, std::size_t size, Executor& executor,
                  const std::function<void(std::size_t, std::span<double>)>& add) {
  return regress::sum_blocks(rows, rows_per_task(width), size, executor,
                             [&](std::size_t begin, std::size_t end, std::span<double> sums) {
                               for (; begin < end; begin += kPanelRows) add(begin, sums);
                             });
}

NormalEquations::NormalEquations(std::span<const double> gram, std::size_t rank, Executor& executor)
    : factor_(rank, rank) {
  double trace = 1e-290;
  for (std::size_t k = 0; k < rank; ++k) trace += gram[k * rank + k];
  for (double damping = 1e-15; damping < 1e3; damping *= 100) {
    std::ranges::copy(gram.first(rank * rank), factor_.values.begin());
    for (std::size_t k = 0; k < rank; ++k)
      factor_(k, k) += damping * (factor_(k, k) + 1e-9 * trace);
    if (kernels::cholesky(factor_, executor)) return;
  }
  fail("b spans more orders of magnitude than float64 can weigh. Clip its extreme values");
}

Vector NormalEquations::solve(std::span<const double> right_side) const {
  Vector step(right_side.begin(), right_side.end());
  kernels::solve_upper(factor_, kernels::Op::transposed, step);
  kernels::solve_upper(factor_, kernels::Op::plain, step);
  return step;
}

double typical_size(std::size_t count, const std::function<double(std::size_t)>& value) {
  Vector sizes;
  Random random(0, count);
  for (const std::size_t looks : {std::min<std::size_t>(count, 127), count}) {
    for (std::size_t look = 0; look < looks; ++look) {
      const double size = std::abs(value(random.stratified(look, looks, count)));
      if (size > 0.0) sizes.push_back(size);
    }
    if (sizes.empty()) continue;
    const auto middle = sizes.begin() + static_cast<std::ptrdiff_t>((sizes.size() - 1) / 2);
    std::ranges::nth_element(sizes, middle);
    return *middle;
  }
  return 0.0;
}

Frame::Frame(const DataMatrix& matrix, std::span<const double> target, Executor& executor)
    : matrix_(matrix),
      target_(target),
      executor_(executor),
      columns_(choose_columns(matrix, executor)),
      lengths_(padded_rows()) {
  magnitudes_ = pass(rank(), [&](std::size_t first, double* panel, std::span<double> sums) {
    add_magnitudes(panel, sums);
    convert(panel);
    row_lengths(panel, rank(), &lengths_[first]);
  });
}

void Frame::read(std::span<const Id> rows, double* panel) const {
  std::span<const std::size_t> stored = columns_.kept;
  double* out = panel;
  if (matrix_.has_intercept()) {
    out = std::fill_n(panel, kPanelRows, 1.0);
    stored = stored.subspan(1);
  }
  if (matrix_.sparse() != nullptr) {
    copy_sparse(matrix_, rows, stored, out);
  } else {
    const bool by_rows = matrix_.layout() == DataMatrix::Layout::rows;
    const std::size_t stride = matrix_.stored().stride();
    matrix_.stored().visit([&](const auto* data) {
      copy_dense(data, by_rows ? stride : 1, by_rows ? 1 : stride, rows, stored, out);
    });
  }
  for (std::size_t k = 0; k < rank() && rows.size() < kPanelRows; ++k) {
    std::fill_n(panel + k * kPanelRows + rows.size(), kPanelRows - rows.size(), 0.0);
  }
}

void Frame::read_panel(std::size_t first, double* panel) const {
  Id ids[kPanelRows];
  std::iota(ids, ids + kPanelRows, static_cast<Id>(first));
  read({ids, std::min(kPanelRows, rows() - first)}, panel);
}

void Frame::convert(double* panel) const {
  if (rank() >= 64) executor_.poll();
  if (columns_.cancellation <= kMostPlainCancellation) return mix_columns(panel, columns_.axes);
  alignas(64) double column[kPanelRows];
  for (std::size_t k = rank(); k-- > 0;) {
    if (k % 64 == 63) executor_.poll();
    std::ranges::fill(column, 0.0);
    subtract_accurately(panel, columns_.axes.row(k).first(k + 1), column);
    std::ranges::transform(column, panel + k * kPanelRows, std::negate<>());
  }
}

Vector Frame::pass(std::size_t size, const PanelSum& add) const {
  return regress::sum_blocks(rows(), rows_per_task(rank()), size, executor_,
                             [&](std::size_t begin, std::size_t end, std::span<double> sums) {
                               Buffer<double> panel((rank() + 1) * kPanelRows);
                               for (; begin < end; begin += kPanelRows) {
                                 read_panel(begin, panel.data());
                                 add(begin, panel.data(), sums);
                               }
                             });
}

void Frame::residuals(std::size_t first, const double* panel, std::span<const double> x,
                      double* out) const {
  const std::size_t count = std::min(kPanelRows, rows() - first);
  std::fill(std::copy_n(&target_[first], count, out), out + kPanelRows, 0.0);
  subtract_accurately(panel, x, out);
}

std::vector<Twofold> Frame::evaluate(std::span<const double> x, std::span<double> out,
                                     std::span<const double> dual) const {
  const std::size_t size = dual.empty() ? 0 : rank();
  const std::size_t block = round_up(std::max<std::size_t>(rows() / 256, 4096), kPanelRows);
  std::vector<Twofold> parts(divide_up(rows(), block) * size);
  executor_.for_blocks(rows(), block, [&](std::size_t begin, std::size_t end) {
    Buffer<double> panel((rank() + 1) * kPanelRows);
    const std::span<Twofold> sums = std::span(parts).subspan(begin / block * size, size);
    for (std::size_t first = begin; first < end; first += kPanelRows) {
      read_panel(first, panel.data());
      residuals(first, panel.data(), x, &out[first]);
      if (size > 0) add_products_accurately(panel.data(), &dual[first], sums);
    }
  });
  for (std::size_t index = size; index < parts.size(); ++index) parts[index % size] += parts[index];
  parts.resize(size);
  return parts;
}

void Frame::respond(std::span<const double> shift, std::span<double> out) const {
  std::ranges::fill(out.subspan(rows()), 0.0);
  if (columns_.cancellation <= kMostPlainCancellation) {
    Vector opposite(matrix_.columns());
    for (std::size_t k = 0; k < rank(); ++k) opposite[columns_.kept[k]] = -shift[k];
    regress::times(matrix_, opposite, out.first(rows()), executor_);
    return;
  }
  pass(0, [&](std::size_t first, double* panel, std::span<double>) {
    std::fill_n(&out[first], kPanelRows, 0.0);
    subtract_accurately(panel, shift, &out[first]);
  });
}

void Frame::move(std::span<double> x, std::span<const double> step, double length) const {
  Vector change(rank());
  kernels::add_transposed_product(columns_.axes.block(), step.data(), change.data());
  kernels::add_scaled(length, change, x);
}

Vector Frame::converted(std::span<const double> sum) const {
  Vector out(rank());
  kernels::add_product(columns_.axes.block(), sum.data(), out.data());
  return out;
}

double Frame::rounding(std::span<const double> x) const {
  double total = 0.0;
  for (std::size_t k = 0; k < rank(); ++k) total += std::abs(x[k]) * magnitudes_[k];
  return 0x1p-50 * total;
}

}  // namespace lowdist::robust
