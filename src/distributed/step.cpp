#include "distributed/step.h"

#include <algorithm>
#include <map>

#include "core/fail.h"

namespace lowdist::distributed {
namespace {

/// Engines hold a message in one piece, and often twice.
constexpr std::size_t kFragmentBytes = std::size_t{1} << 23;
constexpr std::size_t kTableRows = std::size_t{1} << 18;

struct Failure {
  std::string text;
  auto fields() { return std::tie(text); }
};

struct Table {
  Columns columns;
  auto fields() { return std::tie(columns.first, columns.second, columns.values); }
};

std::map<Kind, StepFunction>& steps() {
  static std::map<Kind, StepFunction> known;
  return known;
}

template <class T>
std::vector<T> slice(const std::vector<T>& values, std::size_t first) {
  return {values.begin() + std::min(first, values.size()),
          values.begin() + std::min(first + kTableRows, values.size())};
}

}  // namespace

Inbox::Inbox(std::span<const std::string_view> messages) {
  std::vector<std::pair<Header, std::string_view>> fragments;
  for (std::string_view bytes : messages) {
    const auto header = decode<Header>(bytes);
    fragments.emplace_back(header, bytes);
  }
  std::ranges::stable_sort(fragments, {}, [](const auto& fragment) {
    const Header& header = fragment.first;
    return std::tuple(header.task, header.part, header.index, header.sequence);
  });
  for (std::size_t first = 0; first < fragments.size(); ++first) {
    auto [header, body] = fragments[first];
    if (header.continues != 0) {
      std::string& whole = reassembled_.emplace_back();
      whole.reserve((header.continues + 1) * kFragmentBytes);
      for (std::size_t more = 0; more <= header.continues; ++more) {
        whole += fragments.at(first + more).second;
      }
      first += header.continues;
      body = whole;
    }
    bodies_.emplace_back(header.kind, body);
  }
  for (const Failure& failure : all<Failure>()) throw Error(failure.text);
}

std::vector<std::string_view> Inbox::bodies(Kind kind) const {
  std::vector<std::string_view> found;
  for (const auto& [its_kind, body] : bodies_) {
    if (its_kind == kind) found.push_back(body);
  }
  return found;
}

void Task::post(std::size_t to, Kind kind, std::string bytes) {
  const std::size_t count = divide_up(bytes.size() - sizeof(Header), kFragmentBytes);
  next_.kind = kind;
  if (count <= 1) {
    std::memcpy(bytes.data(), &next_, sizeof(Header));
    ++next_.sequence;
    outbox.push_back({to, std::move(bytes)});
    return;
  }
  for (std::size_t fragment = 0; fragment < count; ++fragment, ++next_.sequence) {
    next_.continues = static_cast<std::uint32_t>(count - 1 - fragment);
    outbox.push_back({to, {}});
    encode(next_, outbox.back().bytes);
    outbox.back().bytes.append(bytes, sizeof(Header) + fragment * kFragmentBytes, kFragmentBytes);
  }
}

void Task::emit_table(const Columns& table) {
  static_assert(3 * sizeof(double) * kTableRows < kFragmentBytes);
  for (std::size_t row = 0; row < table.first.size(); row += kTableRows) {
    emit(Table{{slice(table.first, row), slice(table.second, row), slice(table.values, row)}});
  }
}

void Select::operator()(Task& task) const {
  for (const std::string_view body : task.inbox.bodies(kind)) {
    task.post(task.part, kind, std::string(sizeof(Header), '\0').append(body));
  }
}

Kind register_step(Kind kind, StepFunction function) {
  if (!steps().emplace(kind, function).second) throw std::logic_error("two steps have one name");
  return kind;
}

std::vector<Message> run_task(std::string_view task, std::size_t part, std::size_t index,
                              std::span<const std::string_view> inbox, const RunOptions& run) {
  const Header sender{.part = part, .index = index, .task = std::hash<std::string_view>{}(task)};
  const auto step = decode<Kind>(task);
  try {
    if (!steps().contains(step))
      fail("the executors and the driver have different builds of lowdist");
    Task running(sender, inbox, run);
    steps()[step](task, running);
    return std::move(running.outbox);
  } catch (const Error& error) {
    Task failed(sender, {}, run);
    failed.send(0, Failure{error.what()});
    return std::move(failed.outbox);
  }
}

std::string pack_error(std::string_view text) { return pack(Failure{std::string(text)}); }

Columns unpack_columns(std::string_view message) {
  return Inbox({&message, 1}).one<Table>().columns;
}

}  // namespace lowdist::distributed
