#include "transport/rounds.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "transport/assignment.h"
#include "transport/duals.h"
#include "transport/simplex.h"

namespace lowdist::transport {
namespace {

/// No round can close a narrower gap than the first. A run that ends with one wider than the
/// second has lost it to rounding.
constexpr double kLeastGap = 0x1p-40;
constexpr double kTrustedGap = kExactTransportGap / 8.0;
/// Arcs for each node, at the start and in each round.
constexpr std::size_t kFirstArcs = 4;
constexpr std::size_t kNewArcs = 3;
/// While mass is being pressed out of the anchors, violations below this share of the step wait.
constexpr double kTolerance = 1.0 / 64.0;

double median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

/// The cheapest plan for the few nodes that have mass.
std::vector<Flow> solve_on_all_arcs(const Sides<std::vector<Mass>>& masses, const Pricer& pricer,
                                    Executor& executor) {
  std::vector<Id> names;
  Sides<std::vector<Mass>> few;
  for (const std::size_t side : {kSources, kSinks}) {
    for (Id node = 0; node < masses[side].size(); ++node) {
      if (masses[side][node] == 0) continue;
      names.push_back(node);
      few[side].push_back(masses[side][node]);
    }
  }
  Simplex simplex(supplies_of(few), std::vector<double>(names.size()));
  double dearest = 0.0;
  for (Id source = 0; source < few[kSources].size(); ++source) {
    for (auto sink = static_cast<Id>(few[kSources].size()); sink < names.size(); ++sink) {
      const double cost = pricer.cost(names[source], names[sink]);
      dearest = std::max(dearest, cost);
      simplex.add_arc(source, sink, cost);
    }
  }
  simplex.route(dearest, executor);
  std::vector<Flow> plan = simplex.flows();
  for (Flow& flow : plan) flow = {names[flow.source], names[flow.sink], flow.mass, flow.cost};
  return plan;
}

class Rounds {
 public:
  Rounds(const Problem& problem, Goal& goal, Solution& best, Executor& executor)
      : problem_(problem),
        goal_(goal),
        best_(best),
        executor_(executor),
        first_sink_(static_cast<Id>(problem.masses[kSources].size())),
        duals_(problem, best) {}

  /// Starts from the guess's arcs, and from each node's cheapest ones under its potentials.
  void run_from(Guess guess) {
    const double middle = median(guess.potentials);
    for (double& potential : guess.potentials) potential -= middle;
    duals_.values[kSinks] = std::move(guess.potentials);
    std::vector<Flow> arcs;
    std::vector<double> spreads;
    for (const std::size_t side : {kSources, kSinks}) {
      const auto lists = duals_.raise(side, kFirstArcs);
      if (is_done()) return;
      take_first_arcs(side, lists, arcs, spreads);
    }
    if (guess.arcs.empty()) {
      // Without some way to route all the mass, the pressure would grow for many rounds.
      guess.arcs = poured(problem_.masses);
    } else {
      spreads.clear();
      for (const Flow& flow : best_.plan) {
        const double spare =
            flow.cost - duals_.values[kSources][flow.source] - duals_.values[kSinks][flow.sink];
        if (spare > 0.0) spreads.push_back(4.0 * spare);
      }
    }
    arcs.insert(arcs.end(), guess.arcs.begin(), guess.arcs.end());
    guess = {};
    start(std::exchange(arcs, {}));
    run(spreads.empty() ? 0x1p-20 * duals_.magnitude() : median(std::move(spreads)));
  }

  /// Starts from zero potentials and the best plan's arcs, so that both grow no more than they
  /// must. This is slow, but keeps the rounding in proportion to the optimum.
  void run_from_nothing() {
    start(best_.plan);
    run(best_.cost * 0x1p-10);
  }

 private:
  [[nodiscard]] bool is_done() const {
    return best_.is_within(std::max(goal_.eps, kLeastGap)) || best_.bound > goal_.cutoff;
  }

  /// The share of the gap's digits that are settled.
  [[nodiscard]] double progress() const {
    const double gap = std::clamp(1.0 - best_.bound / best_.cost, kLeastGap, 1.0);
    return std::log(gap) / std::log(std::clamp(goal_.eps, kLeastGap, 0.5));
  }

  /// The simplex's number for a node of a side.
  [[nodiscard]] Id node(std::size_t side, std::size_t index) const {
    return static_cast<Id>(side == kSources ? index : first_sink_ + index);
  }

  /// The sources go first. A list's *spread* is how much dearer its last arc is than its first.
  void take_first_arcs(std::size_t side, std::span<const Offer> lists, std::vector<Flow>& arcs,
                       std::vector<double>& spreads) const {
    const std::size_t listed = std::min(kFirstArcs, problem_.masses[1 - side].size());
    const std::size_t per_source = std::min(kFirstArcs, problem_.masses[kSinks].size());
    for (Id index = 0; index < problem_.masses[side].size(); ++index) {
      const auto list = lists.subspan(index * kFirstArcs, listed);
      if (list.back().total > list[0].total) spreads.push_back(list.back().total - list[0].total);
      for (const Offer& offer : list) {
        if (side == kSources) {
          arcs.push_back({index, offer.row, 0, offer.cost});
        } else if (std::ranges::none_of(std::span(arcs).subspan(offer.row * per_source, per_source),
                                        [&](const Flow& arc) { return arc.sink == index; })) {
          arcs.push_back({offer.row, index, 0, offer.cost});
        }
      }
    }
  }

  void start(const std::vector<Flow>& arcs) {
    std::vector<double> anchors = duals_.values[kSources];
    for (const double value : duals_.values[kSinks]) anchors.push_back(-value);
    simplex_.emplace(supplies_of(problem_.masses), anchors);
    for (const Flow& arc : arcs) simplex_->add_arc(arc.source, first_sink_ + arc.sink, arc.cost);
  }

  void run(double step) {
    bool routed = false;
    for (std::size_t side = kSources;; side = 1 - side, step *= routed ? 1.0 : 2.0) {
      step = std::max(step, 4.0 * simplex_->quantum());
      if (goal_.reports) executor_.stage("moving mass", progress());
      double tolerance = 0.0;
      if (!routed) {
        simplex_->press(step);
        tolerance = kTolerance * step;
        // It comes off the bound, which may already suffice once few nodes are left over.
        if (goal_.eps > 0.0 && few_are_left_) {
          tolerance = std::min(tolerance, goal_.eps * best_.bound / 8.0);
        }
      }
      const bool was_routed = routed;
      const bool stopped = !simplex_->optimize(tolerance, goal_.pivots_left, executor_);
      routed = simplex_->is_routed();
      const bool added = add_arcs(side, routed || stopped ? 0.0 : tolerance);
      if (stopped || routed || goal_.eps > 0.0) offer_plan();
      if (stopped || (was_routed && !added) || is_done()) return;
    }
  }

  /// Adds the arcs that each node of a side violates most, and returns whether there were any.
  bool add_arcs(std::size_t side, double tolerance) {
    for (const std::size_t each : {kSources, kSinks}) {
      for (std::size_t index = 0; double& value : duals_.values[each]) {
        value = (each == kSources ? 1.0 : -1.0) * simplex_->potential(node(each, index++));
      }
    }
    const auto lists = duals_.lower(side, kNewArcs, tolerance + 2.0 * simplex_->quantum());
    bool added = false;
    for (std::size_t place = 0; place < lists.size(); ++place) {
      if (lists[place].row == kNoId) continue;
      const auto [tail, head] =
          std::minmax({node(side, place / kNewArcs), node(1 - side, lists[place].row)});
      added |= simplex_->add_violated_arc(tail, head, lists[place].cost);
    }
    return added;
  }

  [[nodiscard]] std::vector<Flow> poured(const Sides<std::vector<Mass>>& masses) const {
    std::vector<Flow> plan = pour_in_order(masses);
    for (Flow& flow : plan) flow.cost = problem_.pricer.cost(flow.source, flow.sink);
    return plan;
  }

  /// The simplex's flows, and a plan for what they leave over.
  void offer_plan() {
    Sides<std::vector<Mass>> left = problem_.masses;
    std::size_t count = 0;
    for (const std::size_t side : {kSources, kSinks}) {
      for (std::size_t index = 0; Mass & mass : left[side]) {
        mass = std::abs(simplex_->unrouted(node(side, index++)));
        count += mass > 0 ? 1 : 0;
      }
    }
    few_are_left_ = count * count <= 8 * (left[kSources].size() + left[kSinks].size());
    std::vector<Flow> plan = few_are_left_ && count > 2 && goal_.pivots_left > 0
                                 ? solve_on_all_arcs(left, problem_.pricer, executor_)
                                 : poured(left);
    for (Flow flow : simplex_->flows()) {
      flow.sink -= first_sink_;
      plan.push_back(flow);
    }
    best_.offer(std::move(plan));
  }

  const Problem& problem_;
  Goal& goal_;
  Solution& best_;
  Executor& executor_;
  Id first_sink_;
  Duals duals_;
  std::optional<Simplex> simplex_;
  bool few_are_left_ = false;
};

/// A guess from nothing but a few costs.
Guess first_guess(const Problem& problem) {
  constexpr std::size_t kSample = 8;
  const std::size_t sources = problem.masses[kSources].size();
  const std::size_t sample = std::min(kSample, sources);
  // Without this, a few central sinks would be the cheapest of nearly every source.
  std::vector<double> means(problem.masses[kSinks].size());
  for (Id sink = 0; sink < means.size(); ++sink) {
    for (std::size_t index = 0; index < sample; ++index) {
      means[sink] += problem.pricer.cost(static_cast<Id>(index * sources / sample), sink);
    }
    means[sink] /= static_cast<double>(sample);
  }
  return {std::move(means)};
}

/// Solves a table with equal masses on all nodes, unless the goal limits the work.
void try_assignment(const Problem& problem, const Goal& goal, Solution& best) {
  const CostTable* table = problem.pricer.table();
  if (table == nullptr || goal.pivots_left < table->lines * table->lines) return;
  const Mass mass = problem.masses[kSources][0];
  for (const std::vector<Mass>& masses : problem.masses) {
    if (std::ranges::count(masses, mass) != std::ssize(masses)) return;
  }
  Assignment found = assign(*table, goal.cutoff * (1.0 + kExactTransportGap));
  certify(problem, std::move(found.potentials), best);
  std::vector<Flow> plan;
  for (Id sink = 0; const Id source : found.sources) {
    plan.push_back({source, sink, mass, table->line(source)[sink]});
    ++sink;
  }
  if (!plan.empty()) best.offer(std::move(plan));
}

}  // namespace

bool meets(const Solution& solution, const Goal& goal) {
  return solution.is_within(std::max(goal.eps, kTrustedGap)) || solution.bound > goal.cutoff;
}

void improve(const Problem& problem, Guess guess, Goal& goal, Solution& best, Executor& executor) {
  try_assignment(problem, goal, best);
  if (meets(best, goal)) return;
  if (guess.potentials.empty()) guess = first_guess(problem);
  Rounds(problem, goal, best, executor).run_from(std::move(guess));
  if (goal.pivots_left > 0 && !meets(best, goal)) {
    Rounds(problem, goal, best, executor).run_from_nothing();
  }
}

void certify(const Problem& problem, Potentials potentials, Solution& best) {
  Duals duals(problem, best);
  duals.values[kSinks] = std::move(potentials[kSinks]);
  if (potentials[kSources].empty()) {
    duals.raise(kSources, 1);
  } else {
    duals.values[kSources] = std::move(potentials[kSources]);
    duals.lower(kSources, 1, 0.0);
  }
}

std::vector<Flow> priced(std::vector<Flow> plan, const Geometry& geometry, const Nodes& nodes) {
  for (Flow& flow : plan) {
    flow.cost = geometry.cost(nodes.rows[kSources][flow.source], nodes.rows[kSinks][flow.sink]);
  }
  return plan;
}

}  // namespace lowdist::transport
