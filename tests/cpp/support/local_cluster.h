#pragma once

#include <algorithm>
#include <numeric>
#include <random>
#include <set>

#include "inputs.h"
#include "lowdist/cluster.h"

namespace lowdist::distributed {

/// A cluster in one process. It delivers each inbox in a random order, as a real one may.
class LocalCluster final : public Cluster {
 public:
  explicit LocalCluster(unsigned seed = 0) : random_(seed) {}

  /// Row i gets `ids[i]`, or else i. The parts are skewed: the first is empty, the second has one
  /// row, and the third has the rest in two messages.
  Data load(PointsView points, std::vector<std::int64_t> ids = {},
            std::span<const double> tags = {}) {
    const std::size_t rows = points.rows();
    for (std::size_t row = ids.size(); row < rows; ++row)
      ids.push_back(static_cast<std::int64_t>(row));
    const auto message = [&](std::size_t first, std::size_t end) {
      const PointsView values = points.visit([&](const auto* data) {
        return PointsView(data + first * points.columns(), (end - first) * points.columns(), 1);
      });
      return Message{0, pack_rows({std::span(ids).subspan(first, end - first),
                                   {},
                                   values,
                                   tags.empty() ? tags : tags.subspan(first, end - first)})};
    };
    const std::size_t one = std::min<std::size_t>(rows, 1);
    const std::size_t middle = std::max(one, rows / 3);
    return add({{}, {message(0, one)}, {message(one, middle), message(middle, rows)}});
  }

  Data add(std::vector<std::vector<Message>> parts) {
    data_.push_back(std::move(parts));
    return data_.size() - 1;
  }

  Columns table(Data data) {
    Columns all;
    for (const std::string& message : collect(data)) {
      const Columns some = unpack_columns(message);
      all.first.insert(all.first.end(), some.first.begin(), some.first.end());
      all.second.insert(all.second.end(), some.second.begin(), some.second.end());
      all.values.insert(all.values.end(), some.values.begin(), some.values.end());
    }
    return all;
  }

  /// A table's second column, for ids that are row numbers.
  std::vector<std::int64_t> labels(Data data) {
    const Columns all = table(data);
    std::vector<std::int64_t> by_row(all.first.size(), -2);
    for (std::size_t row = 0; row < by_row.size(); ++row)
      by_row.at(all.first[row]) = all.second[row];
    return by_row;
  }

  [[nodiscard]] std::size_t slots() const override { return 2; }

  Data apply(const std::string& task, std::span<const Data> inputs) override {
    std::vector<std::vector<Message>> parts;
    for (std::size_t part = 0; part < data_[inputs[0]].size(); ++part) {
      std::vector<std::string_view> inbox;
      for (const Data input : inputs) {
        for (const Message& message : data_[input].at(part)) inbox.emplace_back(message.bytes);
      }
      std::ranges::shuffle(inbox, random_);
      parts.push_back(run_task(task, part, 0, inbox, {.threads = 1}));
    }
    return add(std::move(parts));
  }

  Data apply_to_each(const std::string& task, Data input) override {
    std::vector<std::vector<Message>> parts(data_[input].size());
    for (std::size_t part = 0; part < parts.size(); ++part) {
      for (std::size_t index = 0; index < data_[input][part].size(); ++index) {
        const std::string_view message = data_[input][part][index].bytes;
        std::ranges::move(run_task(task, part, index, {&message, 1}, {.threads = 1}),
                          std::back_inserter(parts[part]));
      }
    }
    return add(std::move(parts));
  }

  Data shuffle(Data input, std::size_t count) override {
    ++shuffles;
    std::vector<std::vector<Message>> parts(count);
    for (const std::vector<Message>& part : data_[input]) {
      for (const Message& message : part) parts.at(message.to).push_back(message);
    }
    return add(std::move(parts));
  }

  void keep(Data data) override { kept.insert(data); }
  void drop(Data data) override { EXPECT_EQ(kept.erase(data), 1U); }

  std::vector<std::string> collect(Data data) override {
    std::vector<std::string> messages;
    for (const std::vector<Message>& part : data_[data]) {
      for (const Message& message : part) messages.push_back(message.bytes);
    }
    std::ranges::shuffle(messages, random_);
    return messages;
  }

  std::size_t shuffles = 0;
  std::set<Data> kept;

 private:
  std::mt19937 random_;
  std::vector<std::vector<std::vector<Message>>> data_;
};

}  // namespace lowdist::distributed
