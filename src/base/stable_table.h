// A hash table for looking something up for every packet.
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

namespace fabscope {

/// Entries keep their addresses and their order of insertion, and are never removed. An entry is
/// built from its key and holds it as `key`; a key has `hash()` and `==`.
template <typename Entry>
class StableTable {
 public:
  using Key = decltype(Entry::key);

  /// The entry for `key`, made if there was none.
  Entry& operator[](const Key& key) {
    const std::uint64_t hash = key.hash();
    for (std::size_t at = hash;; ++at) {
      const Slot& slot = slots_[at & (slots_.size() - 1)];
      if (slot.entry == nullptr) return insert(key, hash);
      if (slot.hash == hash && slot.entry->key == key) return *slot.entry;
    }
  }

  /// Null if there is none.
  [[nodiscard]] const Entry* find(const Key& key) const {
    for (std::size_t at = key.hash();; ++at) {
      const Entry* entry = slots_[at & (slots_.size() - 1)].entry;
      if (entry == nullptr || entry->key == key) return entry;
    }
  }

  // For fetching ahead, in two steps: neither waits for memory that the step before has not asked for.

  void prefetch_slot(std::uint64_t hash) const { __builtin_prefetch(&slots_[hash & (slots_.size() - 1)]); }

  /// The entry that most likely has this hash's key, or null.
  [[nodiscard]] Entry* guess(std::uint64_t hash) const {
    for (std::size_t at = hash;; ++at) {
      const Slot& slot = slots_[at & (slots_.size() - 1)];
      if (slot.entry == nullptr || slot.hash == hash) return slot.entry;
    }
  }

  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  auto begin() { return entries_.begin(); }
  auto end() { return entries_.end(); }

 private:
  struct Slot {
    std::uint64_t hash = 0;
    Entry* entry = nullptr;
  };

  [[gnu::noinline]] Entry& insert(const Key& key, std::uint64_t hash) {
    // At most a quarter full, so that the first slot is nearly always the right one.
    if (4 * (entries_.size() + 1) > slots_.size()) {
      std::vector<Slot> old(2 * slots_.size());
      old.swap(slots_);
      for (const Slot& slot : old) {
        if (slot.entry != nullptr) place(slot);
      }
    }
    place({hash, &entries_.emplace_back(key)});
    return entries_.back();
  }

  void place(Slot slot) {
    std::size_t at = slot.hash;
    while (slots_[at & (slots_.size() - 1)].entry != nullptr) ++at;
    slots_[at & (slots_.size() - 1)] = slot;
  }

  std::vector<Slot> slots_ = std::vector<Slot>(16);
  std::deque<Entry> entries_;
};

}  // namespace fabscope
