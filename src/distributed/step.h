// A *step* is a struct that travels: its members are what every task is told, and its call operator
// turns one task's inbox into messages. Using a step in `apply` makes it known to `run_task`.
#pragma once

#include <deque>
#include <span>
#include <vector>

#include "core/executor.h"
#include "distributed/wire.h"
#include "lowdist/cluster.h"

namespace lowdist::distributed {

/// Messages by type, in an order that does not depend on how they arrived. It borrows their bytes.
class Inbox {
 public:
  /// Throws the first Error that a sender met.
  explicit Inbox(std::span<const std::string_view> messages);

  [[nodiscard]] std::vector<std::string_view> bodies(Kind kind) const;

  template <class T>
  [[nodiscard]] std::vector<T> all() const {
    std::vector<T> values;
    for (std::string_view body : bodies(kind_of<T>())) values.push_back(decode<T>(body));
    return values;
  }

  /// The only message of a type, or an empty value if there is none.
  template <class T>
  [[nodiscard]] T one() const {
    std::vector<T> values = all<T>();
    return values.empty() ? T{} : std::move(values.front());
  }

  /// The elements of all messages that are vectors of T.
  template <class T>
  [[nodiscard]] std::vector<T> joined() const {
    std::vector<T> values;
    for (std::vector<T>& some : all<std::vector<T>>()) {
      values.insert(values.end(), std::move_iterator(some.begin()), std::move_iterator(some.end()));
    }
    return values;
  }

 private:
  std::vector<std::pair<Kind, std::string_view>> bodies_;
  std::deque<std::string> reassembled_;
};

/// Leads each message. A long message travels in fragments.
struct Header {
  Kind kind = 0;
  std::uint64_t part = 0;
  std::uint64_t index = 0;
  std::uint64_t task = 0;
  std::uint32_t sequence = 0;
  std::uint32_t continues = 0;  ///< How many fragments follow.
};

/// A message of one fragment, however long.
template <class T>
std::string pack(const T& value) {
  std::string bytes;
  encode(Header{.kind = kind_of<T>()}, bytes);
  encode(value, bytes);
  return bytes;
}

class Task {
 public:
  Task(const Header& sender, std::span<const std::string_view> messages, const RunOptions& options)
      : part(sender.part), inbox(messages), run(options), executor(options), next_(sender) {}

  template <class T>
  void send(std::size_t to, const T& value) {
    post(to, kind_of<T>(), pack(value));
  }

  /// Sends to the task's own part, or to the driver if the output is collected.
  template <class T>
  void emit(const T& value) {
    send(part, value);
  }

  /// Sends element i, unless it is empty, to part i.
  template <class T>
  void send_each(const std::vector<T>& values) {
    for (std::size_t to = 0; to < values.size(); ++to) {
      if (!values[to].empty()) send(to, values[to]);
    }
  }

  /// Emits a result's table, in messages that can each be read alone.
  void emit_table(const Columns& table);

  /// `bytes` has room for a header, and then the body.
  void post(std::size_t to, Kind kind, std::string bytes);

  const std::size_t part;
  const Inbox inbox;
  const RunOptions& run;
  Executor executor;
  std::vector<Message> outbox;

 private:
  Header next_;
};

using StepFunction = void (*)(std::string_view fields, Task& task);

Kind register_step(Kind kind, StepFunction function);

template <class Step>
inline const Kind kStepKind = register_step(kind_of<Step>(),
                                            [](std::string_view fields, Task& task) {
                                              decode<Step>(fields)(task);
                                            });

template <class Step>
std::string as_task(const Step& step) {
  std::string bytes;
  encode(kStepKind<Step>, bytes);
  encode(step, bytes);
  return bytes;
}

template <class Step>
Data apply(Cluster& cluster, const Step& step, const std::vector<Data>& inputs) {
  return cluster.apply(as_task(step), inputs);
}

template <class Step>
Data apply_to_each(Cluster& cluster, const Step& step, Data input) {
  return cluster.apply_to_each(as_task(step), input);
}

inline Data kept(Cluster& cluster, Data data) {
  cluster.keep(data);
  return data;
}

/// Passes on the messages of one kind.
struct Select {
  Kind kind;
  void operator()(Task& task) const;
};

/// What the driver has collected.
class Collected {
 public:
  Collected(Cluster& cluster, Data data)
      : messages_(cluster.collect(data)),
        inbox_(std::vector<std::string_view>(messages_.begin(), messages_.end())) {}

  const Inbox* operator->() const { return &inbox_; }

 private:
  std::vector<std::string> messages_;
  Inbox inbox_;
};

}  // namespace lowdist::distributed
