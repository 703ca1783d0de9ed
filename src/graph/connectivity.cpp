#include <algorithm>

#include "core/fail.h"
#include "core/number_sets.h"
#include "graph/adjacency.h"
#include "graph/checks.h"
#include "graph/connectivity_state.h"

namespace lowdist::graph {
namespace {

using SketchState = Connectivity::State;

/// Kruskal's algorithm on the classes. The edges come by ascending weight.
Graph span_layers(const SketchState& state, UnionFind& sets, Executor& executor) {
  Graph forest{static_cast<std::int64_t>(state.shape.vertices), {}, {}};
  for (double done = 0; const auto& [label, layer] : state.layers) {
    executor.stage("joining components", done++ / static_cast<double>(state.layers.size()));
    layer.grow_forest(sets, forest.edges, executor);
    forest.weights.resize(forest.edges.size(), state.classes.heaviest(label));
  }
  return forest;
}

Graph span_layers(const SketchState& state, Executor& executor) {
  UnionFind sets(state.shape.vertices);
  return span_layers(state, sets, executor);
}

/// The sum of two values that are not negative, rounded towards `side`.
double add_towards(double a, double b, double side) {
  const double sum = a + b, excess = (sum - std::max(a, b)) - std::min(a, b);
  return (side > sum ? excess < 0.0 : excess > 0.0) ? std::nextafter(sum, side) : sum;
}

template <class T>
void check_same(std::string_view name, T own, T other) {
  if (own != other) {
    fail("sketches combine only if their {} is the same, but it is {} here and {} in the other",
         name, own, other);
  }
}

}  // namespace

Connectivity::Connectivity(std::int64_t vertices, const ConnectivityOptions& options) {
  if (!(State::kLeastEps <= options.eps && options.eps <= 1.0)) {
    fail("eps must be from {} to 1, but it is {}", State::kLeastEps, options.eps);
  }
  if (options.capacity && (*options.capacity < 0 || *options.capacity > State::kMostCapacity)) {
    fail("capacity must be from 0 to {}, but it is {}", State::kMostCapacity, *options.capacity);
  }
  TableShape shape(checked_vertex_count(vertices), options.seed, options.capacity);
  shape.capacity = std::min<std::size_t>(shape.capacity, State::kMostCapacity);
  state_.reset(new State{shape, options.eps});
}

Connectivity::Connectivity(Connectivity&&) noexcept = default;
Connectivity& Connectivity::operator=(Connectivity&&) noexcept = default;
Connectivity::~Connectivity() = default;

void Connectivity::add(const Connectivity& other, std::int64_t sign) {
  check_same("n", vertices(), other.vertices());
  check_same("seed", state_->shape.seed, other.state_->shape.seed);
  check_same("eps", state_->eps, other.state_->eps);
  check_same("capacity", state_->shape.capacity, other.state_->shape.capacity);
  const std::scoped_lock lock(state_->mutex, other.state_->mutex);
  const RunOptions run;
  const std::pair settled(state_->settled(run), other.state_->settled(run));
  state_->live.reset();
  UpdateRun updating(run);
  for (const auto& [label, layer] : other.state_->layers) {
    state_->layer(label).add(layer, sign, updating);
  }
}

void Connectivity::merge(const Connectivity& other) { add(other, 1); }
void Connectivity::subtract(const Connectivity& other) { add(other, -1); }

std::vector<std::int64_t> Connectivity::components(const RunOptions& run) const {
  const auto lock = state_->settled(run);
  Executor executor(run);
  UnionFind sets(state_->shape.vertices);
  executor.stage("joining components");
  for (const auto& [label, layer] : state_->layers) layer.join(sets, executor);
  return number_sets(sets, state_->shape.vertices);
}

Graph Connectivity::forest(const RunOptions& run) const {
  const auto lock = state_->settled(run);
  Executor executor(run);
  return span_layers(*state_, executor);
}

std::vector<std::uint8_t> Connectivity::connected(std::span<const Edge> pairs,
                                                  const RunOptions& run) const {
  const std::size_t count = state_->shape.vertices;
  check_ends(pairs, count, "pair");
  const auto lock = state_->settled(run);
  if (!state_->live) {
    Executor executor(run);
    UnionFind sets(count);
    const Graph forest = span_layers(*state_, sets, executor);
    state_->live = std::make_unique<LiveForest>(state_->layers, forest.edges,
                                                number_sets(sets, count), executor);
  }
  std::vector<std::uint8_t> answers(pairs.size());
  std::ranges::transform(pairs, answers.begin(),
                         [&](Edge pair) { return state_->live->connected(pair); });
  return answers;
}

bool Connectivity::is_bipartite(const RunOptions& run) const {
  const auto lock = state_->settled(run);
  Executor executor(run);
  // Each tree has one colouring. Item 2v stands for the side of v, and 2v + 1 for the other.
  std::vector<bool> sides(state_->shape.vertices);
  UnionFind same(2 * sides.size());
  for (const auto [from, to] : span_layers(*state_, executor).edges) {
    for (const Id side : {0, 1})
      same.join(same.find(2 * from + side), same.find(2 * to + 1 - side));
  }
  for (Id vertex = 0; vertex < sides.size(); ++vertex) {
    sides[vertex] = same.find(2 * vertex) < same.find(2 * vertex + 1);
  }
  return std::ranges::all_of(state_->layers,
                             [&](const auto& entry) { return entry.second.only_crosses(sides); });
}

WeightInterval Connectivity::tree_weight(const RunOptions& run) const {
  WeightInterval total;
  for (const double weight : forest(run).weights) {
    total.lower = add_towards(total.lower, state_->classes.floor_of(weight), 0.0);
    total.upper = add_towards(total.upper, weight, kInfinity);
  }
  return total;
}

std::int64_t Connectivity::vertices() const {
  return static_cast<std::int64_t>(state_->shape.vertices);
}

ConnectivityOptions Connectivity::options() const {
  return {state_->shape.seed, state_->eps, static_cast<std::int64_t>(state_->shape.capacity)};
}

bool Connectivity::exact() const {
  const std::scoped_lock lock(state_->mutex);
  return std::ranges::none_of(state_->layers,
                              [](const auto& entry) { return entry.second.tables() != nullptr; });
}

std::size_t Connectivity::bytes() const {
  const std::scoped_lock lock(state_->mutex);
  std::size_t total = 0;
  for (const auto& [label, layer] : state_->layers) total += layer.bytes();
  return total;
}

}  // namespace lowdist::graph
