#include "graph/connectivity_state.h"

namespace lowdist::graph {
namespace {

constexpr FileKind kConnectivityFile{"connectivity", 1};
constexpr std::uint64_t kNoMoreLayers = ~std::uint64_t{0};

/// Borrows the tables, so the caller holds the lock.
FileWriter write_sketch(const Connectivity::State& state, Executor& executor) {
  FileWriter file(kConnectivityFile);
  file.put_integer(state.shape.vertices);
  file.put_integer(state.shape.seed);
  file.put_real(state.eps);
  file.put_integer(state.shape.capacity);
  for (const auto& [label, layer] : state.layers) layer.write(label, file, executor);
  file.put_integer(kNoMoreLayers);
  return file;
}

}  // namespace

Connectivity Connectivity::read(FileReader file) {
  const auto vertices = file.integer(1, kMaxVertices, "number of vertices");
  ConnectivityOptions options{.seed = file.integer(), .eps = file.real()};
  file.require(State::kLeastEps <= options.eps && options.eps <= 1.0, "eps");
  options.capacity = file.integer(0, State::kMostCapacity, "capacity");
  Connectivity sketch(static_cast<std::int64_t>(vertices), options);
  State& state = *sketch.state_;
  for (std::uint64_t label = 0, least = 0; (label = file.integer()) != kNoMoreLayers;) {
    file.require(least <= label && label <= state.classes.of(kHeaviestWeight), "class of weights");
    state.layers.try_emplace(label, state.shape, file);
    least = label + 1;
  }
  file.finish();
  return sketch;
}

Connectivity Connectivity::load(const std::filesystem::path& path, const RunOptions& run) {
  Executor executor(run);
  return read(FileReader(path, kConnectivityFile, executor));
}

Connectivity Connectivity::from_bytes(std::span<const std::byte> bytes) {
  return read(FileReader(bytes, kConnectivityFile));
}

void Connectivity::save(const std::filesystem::path& path, const RunOptions& run) const {
  const auto lock = state_->settled(run);
  Executor executor(run);
  write_sketch(*state_, executor).save(path, executor);
}

std::vector<std::byte> Connectivity::to_bytes() const {
  const auto lock = state_->settled({});
  Executor executor({});
  return write_sketch(*state_, executor).to_bytes();
}

}  // namespace lowdist::graph
