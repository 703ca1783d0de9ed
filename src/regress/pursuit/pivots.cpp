// The dual vector stays feasible, and the active columns are among those whose constraints it
// meets. Each pivot solves the problem on the active columns alone, with their signs fixed, and
// moves the dual vector towards that answer's until another constraint stops it. As in Lawson and
// Hanson's method, first the residual and then the cost falls at each pivot, so ties cannot make it
// cycle.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "kernels/linear.h"
#include "kernels/matvec.h"
#include "regress/pursuit/problem.h"

namespace lowdist::pursuit {
namespace {

/// The QR factors of some columns, which come and go, and the target's part outside them.
class ColumnFactors {
 public:
  ColumnFactors(const Vector& target, std::size_t capacity)
      : remainder(target), basis_(capacity, target.size()), upper_(capacity, capacity) {}

  [[nodiscard]] std::size_t size() const { return along.size(); }

  /// Gives `vector` these `coordinates` in the basis, and returns by how much its own passed them.
  Vector project(Vector& vector, Vector coordinates) const {
    const kernels::ConstBlock basis = basis_.block().row_range(0, size());
    for (double& value : coordinates) value = -value;
    kernels::add_product(basis, vector.data(), coordinates.data());
    Vector negated(size());
    std::ranges::transform(coordinates, negated.begin(), std::negate());
    kernels::add_transposed_product(basis, negated.data(), vector.data());
    return coordinates;
  }

  /// Returns false, and changes nothing, if the column lies in the span of the others.
  bool append(Vector column) {
    const std::size_t count = size();
    const double before = kernels::length(column);
    Vector weights = project(column, Vector(count));
    if (kernels::length(column) < 0.5 * before)
      kernels::add_scaled(1.0, project(column, Vector(count)), weights);
    const double length = kernels::length(column);
    if (count == basis_.rows || !(length > 1e-12 * before)) return false;
    for (std::size_t row = 0; row < count; ++row) upper_(row, count) = weights[row];
    upper_(count, count) = length;
    std::ranges::transform(column, basis_.row(count).begin(),
                           [&](double value) { return value / length; });
    along.push_back(kernels::inner(basis_.row(count), remainder));
    kernels::add_scaled(-along.back(), basis_.row(count), remainder);
    return true;
  }

  void erase(std::size_t position) {
    const std::size_t last = size() - 1;
    for (std::size_t row = 0; row <= last; ++row) {
      std::shift_left(&upper_(row, position), &upper_(row, last) + 1, 1);
    }
    for (std::size_t row = position; row < last; ++row) {
      const double length = std::hypot(upper_(row, row), upper_(row + 1, row));
      const auto rotate = [cosine = upper_(row, row) / length,
                           sine = upper_(row + 1, row) / length](double* first, double* second,
                                                                 std::size_t count) {
        for (std::size_t index = 0; index < count; ++index) {
          const double old = first[index];
          first[index] = cosine * old + sine * second[index];
          second[index] = cosine * second[index] - sine * old;
        }
      };
      rotate(&upper_(row, row), &upper_(row + 1, row), last - row);
      rotate(&basis_(row, 0), &basis_(row + 1, 0), basis_.columns);
      rotate(&along[row], &along[row + 1], 1);
    }
    kernels::add_scaled(along.back(), basis_.row(last), remainder);
    along.pop_back();
  }

  [[nodiscard]] Vector solved(kernels::Op op, Vector vector) const {
    kernels::solve_upper(upper_.block().row_range(0, size()).column_range(0, size()), op, vector);
    return vector;
  }

  Vector along;  ///< The target's coordinates in the orthonormal basis.
  Vector remainder;

 private:
  kernels::Dense basis_;
  kernels::Dense upper_;
};

class ActiveSet {
 public:
  ActiveSet(Problem& problem, Vector& dual)
      : problem_(problem),
        dual_(dual),
        factors_(problem.target, std::min(problem.rows, problem.columns)) {
    problem.adjoint(dual, correlations_);
    const double excess = std::max(largest_size(correlations_), 1.0);
    for (Vector* vector : {&dual_, &correlations_}) {
      for (double& value : *vector) value /= excess;
    }
  }

  /// Returns false at an optimum, or once no column can shorten the residual.
  bool pivot() {
    const double penalty = solve_active();
    if (penalty == 0.0 && kernels::length(factors_.remainder) <= 1e-13) return false;

    // The active columns' answer has the dual vector dual + direction / penalty.
    Vector direction = factors_.remainder;
    kernels::add_scaled(-penalty, dual_, direction);
    factors_.project(direction, Vector(factors_.size()));
    problem_.adjoint(direction, rates_);

    const std::optional<double> blocked = enter(1.0 / penalty);
    if (!blocked && penalty == 0.0) return false;
    const double length = blocked.value_or(1.0 / penalty);
    kernels::add_scaled(length, direction, dual_);
    kernels::add_scaled(length, rates_, correlations_);
    return blocked.has_value();
  }

  /// Also puts the dual vector back on the active constraints, from which rounding moves it.
  Vector finish() {
    solve_active();
    factors_.project(dual_, shortest_dual());
    const double negligible = 1e-14 * largest_size(sizes_);
    Vector x(problem_.columns);
    for (std::size_t position = 0; position < active_.size(); ++position) {
      const auto [index, sign] = active_[position];
      if (sizes_[position] > negligible) x[index] = sign * sizes_[position];
    }
    return x;
  }

 private:
  struct Member {
    std::size_t index;
    double sign;
  };

  /// The coordinates of the shortest dual vector that meets the active constraints.
  [[nodiscard]] Vector shortest_dual() const {
    return factors_.solved(kernels::Op::transposed, Vector(active_.size(), 1.0));
  }

  /// Finds the best positive sizes, dropping columns as needed. Returns the lasso's penalty that
  /// gives them, which is zero until the active columns can fit the target with room to spare.
  double solve_active() {
    for (;;) {
      const double outside = kernels::length(factors_.remainder);
      const double room = (problem_.noise - outside) * (problem_.noise + outside);
      double penalty = 0.0;
      Vector goal = factors_.along;
      if (room > 0.0 && !active_.empty()) {
        const Vector shortest = shortest_dual();
        penalty = std::sqrt(room) / kernels::length(shortest);
        kernels::add_scaled(-penalty, shortest, goal);
      }
      if (!drop_on_the_way(factors_.solved(kernels::Op::plain, goal))) return penalty;
    }
  }

  /// Moves the sizes towards `goal`, and drops the first that falls to zero, if one does.
  bool drop_on_the_way(const Vector& goal) {
    double share = 1.0;
    std::size_t first = goal.size();
    for (std::size_t position = 0; position < goal.size(); ++position) {
      if (goal[position] >= 0.0) continue;
      const double reached = sizes_[position] / (sizes_[position] - goal[position]);
      if (reached <= share) std::tie(share, first) = std::pair(reached, position);
    }
    std::ranges::transform(sizes_, goal, sizes_.begin(), [&](double now, double wanted) {
      return std::max(std::lerp(now, wanted, share), 0.0);
    });
    if (first == goal.size()) return false;
    // Only rounding can drop the newest column at once, and it would come straight back.
    if (share > 0.0 || first + 1 < goal.size()) {
      std::ranges::fill(barred_, 0);
      for (const Member& member : active_) barred_[member.index] = 1;
      barred_[active_[first].index] = 0;
    }
    factors_.erase(first);
    active_.erase(active_.begin() + static_cast<std::ptrdiff_t>(first));
    sizes_.erase(sizes_.begin() + static_cast<std::ptrdiff_t>(first));
    return true;
  }

  [[nodiscard]] double slack(std::size_t index) const {
    return std::max(1.0 - (rates_[index] > 0.0 ? correlations_[index] : -correlations_[index]),
                    0.0);
  }

  /// Harris's test: of the constraints that are met first, within rounding, the one met fastest.
  [[nodiscard]] std::optional<std::size_t> blocking(double longest) const {
    constexpr double kLeeway = 1e-13;
    double reach = longest;
    for (std::size_t index = 0; index < rates_.size(); ++index) {
      const double room = slack(index) + kLeeway;
      if (room < reach * std::abs(rates_[index]) && barred_[index] == 0)
        reach = room / std::abs(rates_[index]);
    }
    std::optional<std::size_t> chosen;
    double fastest = 0.0;
    for (std::size_t index = 0; index < rates_.size() && reach < longest; ++index) {
      const double rate = std::abs(rates_[index]);
      if (slack(index) <= reach * rate && rate > fastest && barred_[index] == 0) {
        chosen = index;
        fastest = rate;
      }
    }
    return chosen;
  }

  /// Activates the column that stops a step of at most `longest`, and returns the step's length.
  std::optional<double> enter(double longest) {
    while (const std::optional<std::size_t> index = blocking(longest)) {
      if (factors_.size() == problem_.rows) break;
      barred_[*index] = 1;
      const double sign = std::copysign(1.0, rates_[*index]);
      Vector column(problem_.rows);
      problem_.column(*index, column);
      for (double& value : column) value *= sign;
      if (!factors_.append(std::move(column))) continue;
      active_.push_back({*index, sign});
      sizes_.push_back(0.0);
      return slack(*index) / std::abs(rates_[*index]);
    }
    return std::nullopt;
  }

  Problem& problem_;
  Vector& dual_;
  ColumnFactors factors_;
  std::vector<Member> active_;
  Vector sizes_;
  Vector correlations_ = Vector(problem_.columns);
  Vector rates_ = correlations_;
  /// Active, or in the span of the active columns.
  std::vector<std::uint8_t> barred_ = std::vector<std::uint8_t>(problem_.columns);
};

}  // namespace

void solve_by_pivots(Problem& problem, std::int64_t limit, Iterate& iterate, Executor& executor) {
  executor.stage("pivoting");
  ActiveSet set(problem, iterate.dual);
  bool going = true;
  while (going && problem.iterations < limit) {
    going = set.pivot();
    executor.poll();
  }
  Vector x = set.finish();
  if (!going) iterate.x = std::move(x);
}

}  // namespace lowdist::pursuit
