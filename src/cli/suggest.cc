#include "cli/suggest.h"

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/numeric/int128.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "cli/in_flight.h"
#include "cli/words.h"
#include "ration/config.h"
#include "ration/config_file.h"
#include "ration/partition_key.h"

namespace ration::cli {
namespace {

using std::chrono::nanoseconds;

constexpr std::array<nanoseconds, 3> kPeriods = {
    std::chrono::seconds(1), std::chrono::minutes(1), std::chrono::hours(1)};
// A log shorter than this many periods says too little about the longer ones.
constexpr int kPeriodsOfEvidence = 3;

struct Caller {
  // For each period, how far below full its bucket is, in tokens times the
  // period's nanoseconds.
  std::array<absl::int128, kPeriods.size()> spent{};
  nanoseconds seen{};
  std::int64_t in_flight = 0;
};

// For each period, a number of tokens that serves as both rate and burst for a
// class of callers. It is raised whenever a request would be refused. A bucket
// with a higher rate and burst admits whatever a lower one did, so the final
// numbers admit the whole log.
class Need {
 public:
  void Spend(Caller& caller, const Request& request) {
    const absl::int128 idle =
        absl::int128(request.time.count()) - caller.seen.count();
    caller.seen = request.time;
    for (std::size_t i = 0; i < kPeriods.size(); ++i) {
      if (tokens_[i] > kMaxTokens) continue;
      const absl::int128 period = kPeriods[i].count();
      absl::int128& spent = caller.spent[i];
      if (spent > 0) spent -= std::min(spent, idle * tokens_[i]);
      spent += period * request.cost;
      if (spent > period * tokens_[i]) {
        tokens_[i] = static_cast<std::int64_t>(std::min<absl::int128>(
            (spent + period - 1) / period, kMaxTokens + 1));
      }
    }
  }

  std::int64_t tokens(std::size_t period) const { return tokens_[period]; }

 private:
  std::array<std::int64_t, kPeriods.size()> tokens_ = {1, 1, 1};
};

struct Traffic {
  Caller& CallerOf(const Request& request) {
    const bool client = !request.client.empty();
    Caller*& caller =
        (client ? clients
                : profiles)[View(client ? request.client : request.profile)];
    if (caller == nullptr) caller = &callers.emplace_back();
    return *caller;
  }

  absl::flat_hash_map<std::string, Caller*> clients;
  absl::flat_hash_map<std::string, Caller*> profiles;
  std::deque<Caller> callers;  // Clients and profiles, at fixed addresses.
  Caller stranger;
  Need authenticated;
  Need anonymous;
  std::uint64_t requests = 0;
  std::uint64_t anonymous_requests = 0;
  bool has_durations = false;
  std::int64_t most_in_flight = 0;
};

using Surfaces = std::map<std::string, Traffic, std::less<>>;

absl::Status Measure(LogReader& log, int percent, Surfaces& surfaces) {
  InFlight<Caller*> in_flight;
  for (Request request; log.Next(request);) {
    const std::string_view name =
        request.client.empty() ? request.profile : request.client;
    if (std::max(name.size(), request.surface.size()) > kMaxNameBytes) {
      return LineFault(request.line,
                       "no configuration admits a name over 1,024 bytes");
    }
    auto known = surfaces.find(request.surface);
    if (known == surfaces.end()) {
      known = surfaces.try_emplace(std::string(request.surface)).first;
    }
    Traffic& traffic = known->second;
    ++traffic.requests;
    if (name.empty()) ++traffic.anonymous_requests;
    Caller& caller =
        name.empty() ? traffic.stranger : traffic.CallerOf(request);
    Need& need = name.empty() ? traffic.anonymous : traffic.authenticated;
    need.Spend(caller, request);
    if (PercentOf(need.tokens(0), percent) > kMaxTokens) {
      return LineFault(request.line,
                       "with headroom, this needs a limit of over " +
                           Grouped(kMaxTokens) +
                           " tokens, the most there can be");
    }

    in_flight.ReleaseUntil(request.time, [](Caller* c) { --c->in_flight; });
    traffic.most_in_flight =
        std::max(traffic.most_in_flight, caller.in_flight + 1);
    if (request.duration) {
      traffic.has_durations = true;
      ++caller.in_flight;
      in_flight.Hold(&caller, request.end());
    }
  }
  return log.status();
}

// Bare if TOML allows it. Otherwise quoted, in ASCII, so that it cannot act on
// a terminal. `name` is valid UTF-8, since JSON is.
std::string TomlKey(const std::string& name) {
  if (EscapeName(name) == name && name.find('.') == std::string::npos) {
    return name;
  }
  std::string key = "\"";
  for (std::size_t i = 0; i < name.size();) {
    const auto lead = static_cast<unsigned char>(name[i++]);
    const int length = std::countl_one(lead);
    std::uint32_t code = lead & (0x7FU >> length);
    for (int read = 1; read < length; ++read) {
      code = code << 6 | (static_cast<unsigned char>(name[i++]) & 0x3FU);
    }
    if (code >= ' ' && code <= '~' && code != '"' && code != '\\') {
      key += static_cast<char>(code);
    } else if (code <= 0xFFFF) {
      absl::StrAppendFormat(&key, "\\u%04X", code);
    } else {
      absl::StrAppendFormat(&key, "\\U%08X", code);
    }
  }
  return key + '"';
}

class Writer {
 public:
  Writer(const LogSummary& log, int headroom_percent)
      : span_(log.last - log.first),
        percent_(100 + headroom_percent),
        text_(absl::StrFormat(
            "# Admits all of a log of %s\n# from %s to %s.\n"
            "# Each limit has %d%% headroom over what the busiest caller "
            "needed.\n",
            Counted(log.requests, "request"), Timestamp(log.first),
            Timestamp(log.last), headroom_percent)) {}

  void AddSurface(const std::string& name, const Traffic& traffic) {
    absl::StrAppend(&text_, "\n# ", Counted(traffic.requests, "request"), ": ",
                    Grouped(traffic.anonymous_requests),
                    " anonymous, the rest from ",
                    Counted(traffic.callers.size(), "caller"), ".\n[surfaces.",
                    TomlKey(name), "]\n");
    // Where one class never called, it gets the other's limits.
    AddLimits("caller", traffic.callers.empty() ? traffic.anonymous
                                                : traffic.authenticated);
    if (!traffic.callers.empty() && traffic.anonymous_requests > 0) {
      AddLimits("anonymous", traffic.anonymous);
    }
    if (traffic.has_durations) {
      AddCount("max_in_flight_per_caller", traffic.most_in_flight);
    }
    const std::int64_t identities = std::ssize(traffic.callers);
    if (PercentOf(identities, percent_) > SurfaceConfig().max_partitions) {
      AddCount("max_partitions", identities);
    }
  }

  const std::string& text() const { return text_; }

 private:
  void AddLimits(const char* key, const Need& need) {
    absl::StrAppend(&text_, key, " = [\n");
    Limit shorter;
    for (std::size_t i = 0; i < kPeriods.size(); ++i) {
      const Limit limit = {PercentOf(need.tokens(i), percent_), kPeriods[i]};
      if (i > 0 &&
          (span_ < kPeriodsOfEvidence * limit.per ||
           limit.tokens > kMaxTokens ||
           limit.tokens >= shorter.tokens * (limit.per / shorter.per))) {
        continue;
      }
      absl::StrAppend(&text_, "  { tokens = ", limit.tokens, ", per = \"",
                      Spelt(limit.per), "\" },  # needed ", need.tokens(i),
                      "\n");
      shorter = limit;
    }
    text_ += "]\n";
  }

  void AddCount(const char* key, std::int64_t needed) {
    absl::StrAppend(&text_, key, " = ",
                    std::min(PercentOf(needed, percent_), kMaxCount),
                    "  # needed ", needed, "\n");
  }

  const nanoseconds span_;
  const int percent_;
  std::string text_;
};

}  // namespace

absl::StatusOr<std::string> Suggest(LogReader& log, int headroom_percent) {
  Surfaces surfaces;
  const absl::Status status = Measure(log, 100 + headroom_percent, surfaces);
  if (!status.ok()) return status;
  if (surfaces.empty()) {
    return absl::InvalidArgumentError("there are no requests to learn from");
  }
  Writer writer(log.summary(), headroom_percent);
  for (const auto& [name, traffic] : surfaces) writer.AddSurface(name, traffic);
  // A log can name more surfaces than a file may hold.
  if (const auto config = ParseConfig(writer.text()); !config.ok()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "no valid configuration fits: ", config.status().message()));
  }
  return writer.text();
}

}  // namespace ration::cli
