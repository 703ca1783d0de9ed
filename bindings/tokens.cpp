// Numbers for the Python objects in users' sets.
#include <algorithm>

#include "convert.h"
#include "lowdist/sets.h"

namespace lowdist::bindings {
namespace {

using Tokens = std::span<PyObject* const>;

/// Gives equal objects one number, as a dict would. Looking up many at once lets it fetch their
/// slots and objects ahead, which a dict waits for one by one.
class Vocabulary {
 public:
  void number(Tokens tokens, std::int64_t* numbers) {
    while (2 * (words_.size() + tokens.size()) > slots_.size()) grow();
    hashes_.clear();
    for (PyObject* token : tokens) {
      const auto hash = static_cast<std::uint64_t>(nb::hash(token));
      hashes_.push_back(static_cast<std::uint32_t>(hash * 0x9E3779B97F4A7C15 >> 32));
      __builtin_prefetch(&slots_[home(hashes_.back())]);
    }
    for (const std::uint32_t hash : hashes_) __builtin_prefetch(slots_[home(hash)].word);
    for (std::size_t index = 0; index < tokens.size(); ++index) {
      numbers[index] = find(tokens[index], hashes_[index]);
    }
  }

 private:
  struct Slot {
    PyObject* word = nullptr;
    std::uint32_t hash = 0;
    std::uint32_t number = 0;
  };

  [[nodiscard]] std::size_t home(std::uint32_t hash) const { return hash * slots_.size() >> 32; }
  [[nodiscard]] std::size_t after(std::size_t place) const {
    return (place + 1) & (slots_.size() - 1);
  }

  std::uint32_t find(nb::handle token, std::uint32_t hash) {
    std::size_t place = home(hash);
    for (; slots_[place].word != nullptr; place = after(place)) {
      const Slot& slot = slots_[place];
      if (slot.hash != hash) continue;
      if (token.ptr() == slot.word || token.equal(nb::handle(slot.word))) return slot.number;
    }
    slots_[place] = {token.ptr(), hash, static_cast<std::uint32_t>(words_.size())};
    words_.push_back(nb::borrow(token));
    return slots_[place].number;
  }

  void grow() {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (slot.word == nullptr) continue;
      std::size_t place = home(slot.hash);
      while (slots_[place].word != nullptr) place = after(place);
      slots_[place] = slot;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(1024);
  std::vector<nb::object> words_;
  std::vector<std::uint32_t> hashes_;
};

/// Tokens that are the same in every process: a whole number itself, and text by its hash.
std::int64_t stable_token(nb::handle token) {
  if (PyUnicode_Check(token.ptr())) {
    Py_ssize_t size = 0;
    const char* text = PyUnicode_AsUTF8AndSize(token.ptr(), &size);
    if (text == nullptr) throw nb::python_error();
    return token_of({text, static_cast<std::size_t>(size)});
  }
  if (nb::isinstance<nb::bytes>(token)) {
    const auto bytes = nb::borrow<nb::bytes>(token);
    return ~token_of({bytes.c_str(), bytes.size()});
  }
  if (PyIndex_Check(token.ptr()) != 0) {
    std::int64_t value = 0;
    if (nb::try_cast(nb::int_(token), value)) return value;
    return token_of(nb::repr(nb::int_(token)).c_str()) ^ 1;
  }
  if (!nb::isinstance<nb::tuple>(token)) {
    throw nb::type_error("hashes take whole numbers, strings, bytes and tuples of them");
  }
  if (Py_EnterRecursiveCall(" in a token") != 0) throw nb::python_error();
  const struct Leave {
    ~Leave() { Py_LeaveRecursiveCall(); }
  } leave;
  std::vector<std::int64_t> parts;
  for (const nb::handle part : token) parts.push_back(stable_token(part));
  return token_of({reinterpret_cast<const char*>(parts.data()), 8 * parts.size()}) ^ 2;
}

/// Calls `number(batch, numbers)` on the tokens of each of the sets in turn, and returns the
/// offsets of the sets and the numbers.
template <class Number>
nb::tuple number_sets(const nb::list& sets, const Number& number) {
  constexpr std::size_t kBatch = 64;
  std::size_t expected = 0;
  for (const nb::handle set : sets) expected += nb::len(set);
  std::vector<std::int64_t> offsets = {0};
  std::vector<std::int64_t> numbers;
  numbers.reserve(expected);
  for (const nb::handle set : sets) {
    // A tuple keeps the tokens alive, whatever their own methods do.
    const nb::tuple own(set);
    const Tokens tokens(PySequence_Fast_ITEMS(own.ptr()), own.size());
    numbers.resize(numbers.size() + tokens.size());
    for (std::size_t first = 0; first < tokens.size(); first += kBatch) {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      number(tokens.subspan(first, std::min(kBatch, tokens.size() - first)),
             numbers.data() + offsets.back() + first);
    }
    offsets.push_back(std::ssize(numbers));
  }
  return nb::make_tuple(to_array(std::move(offsets)), to_array(std::move(numbers)));
}

}  // namespace

void bind_tokens(nb::module_& module) {
  module.def("number_sets", [](const nb::list& sets) {
    Vocabulary vocabulary;
    return number_sets(sets, [&](Tokens batch, auto* out) { vocabulary.number(batch, out); });
  });
  module.def("hash_sets", [](const nb::list& sets) {
    return number_sets(sets, [](Tokens batch, auto* out) {
      for (PyObject* token : batch) *out++ = stable_token(token);
    });
  });
}

}  // namespace lowdist::bindings
