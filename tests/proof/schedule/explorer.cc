#include "proof/schedule/explorer.h"

#include <cstdio>
#include <cstdlib>
#include <random>
#include <unordered_set>
#include <vector>

#include "proof/schedule/heap.h"

namespace ration::proof {
namespace {

// Keeps the choices of the present run, and what all runs have contested.
class RecordedSchedule : public Schedule {
 public:
  bool IsContested(const void* address) const override {
    return contested_.contains(address);
  }

  void NoteContested(const void* address) override {
    const heap::Scope scope(heap::kSystem);
    if (!IsContested(address)) newly_contested_.insert(address);
  }

  // Starts preempting at the addresses noted since, if there are any.
  bool Learn() {
    const bool any = !newly_contested_.empty();
    contested_.merge(newly_contested_);
    return any;
  }

  [[noreturn]] void Abort(const char* fault) const override {
    std::fprintf(stderr, "%s\n", Describe(fault).c_str());
    std::abort();
  }

  // False after a fault.
  bool Run(const Trial& trial, Exploration& exploration) {
    ++exploration.schedules;
    position_ = 0;
    {
      const heap::Scope scope(0);
      ActAs(0);
      if (const std::optional<std::string> fault = trial(*this)) {
        const heap::Scope lasting(heap::kSystem);
        exploration.fault = Describe(*fault);
      }
    }
    if (heap::Reset() != 0 && !exploration.fault) {
      exploration.fault = Describe("memory leaked");
    }
    return !exploration.fault;
  }

 protected:
  struct Choice {
    std::size_t taken;
    std::size_t options;
    bool upset;
  };

  // Replays the trail as far as it goes, and then extends it with `otherwise`.
  std::size_t Follow(const Choice& otherwise) {
    const heap::Scope scope(heap::kSystem);
    if (position_ == trail_.size()) trail_.push_back(otherwise);
    const Choice& choice = trail_[position_++];
    if (choice.options != otherwise.options) Abort("the trial did not repeat");
    return choice.taken;
  }

  std::vector<Choice> trail_;

 private:
  std::string Describe(std::string fault) const {
    fault += "\nchoices: ";
    for (const Choice& choice : trail_) fault += std::to_string(choice.taken);
    return fault;
  }

  std::size_t position_ = 0;
  std::unordered_set<const void*> contested_;
  std::unordered_set<const void*> newly_contested_;
};

class DepthFirst : public RecordedSchedule {
 public:
  std::size_t Choose(std::size_t options, bool upset) override {
    return Follow({0, options, upset});
  }

  // Moves to the next schedule with at most `most` upsets, if there is one.
  bool Advance(int most) {
    int upsets = 0;
    for (const Choice& choice : trail_) upsets += IsUpset(choice);
    for (; !trail_.empty(); trail_.pop_back()) {
      Choice& last = trail_.back();
      upsets -= IsUpset(last);
      if (last.taken + 1 < last.options && (!last.upset || upsets < most)) {
        ++last.taken;
        return true;
      }
    }
    return false;
  }

 private:
  static int IsUpset(const Choice& choice) {
    return choice.upset && choice.taken != 0 ? 1 : 0;
  }
};

class Randomized : public RecordedSchedule {
 public:
  explicit Randomized(std::uint64_t seed) : random_(seed) {}

  std::size_t Choose(std::size_t options, bool upset) override {
    const bool go_on = upset && random_() % calm_ != 0;
    return Follow({go_on ? 0 : random_() % options, options, upset});
  }

  // Some faults need many switches, and some need one thread left far behind.
  void Advance() {
    trail_.clear();
    calm_ = std::uint64_t{2} << random_() % 5;
  }

 private:
  std::mt19937_64 random_;
  std::uint64_t calm_ = 2;
};

}  // namespace

Exploration ExploreAll(int upsets, const Trial& trial) {
  Exploration exploration;
  DepthFirst schedule;
  // Only a pass that finds nothing newly contested has missed no preemption.
  // Small bounds find most of it cheaply, and the simplest faults first.
  for (const int bound : {0, 1, 2, upsets}) {
    do {
      exploration.schedules = 0;
      do {
        if (!schedule.Run(trial, exploration)) return exploration;
      } while (schedule.Advance(bound));
    } while (schedule.Learn());
    if (bound == upsets) break;
  }
  return exploration;
}

Exploration ExploreRandomly(std::uint64_t seed, std::uint64_t schedules,
                            const Trial& trial) {
  Exploration exploration;
  Randomized schedule(seed);
  while (exploration.schedules < schedules &&
         schedule.Run(trial, exploration)) {
    schedule.Learn();
    schedule.Advance();
  }
  return exploration;
}

}  // namespace ration::proof
