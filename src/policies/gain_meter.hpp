// Judges whether a fix pays for one kind of work, by comparing the calls in which it acts with calls that it
// lets through.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/time.hpp"

namespace backstall::policies {

// Probes may cost one part in this many of the time that the work takes.
inline constexpr int kTimePerProbeCost = 333;
// The first belief is only a guess, so the first probe may cost more.
inline constexpr int kTimePerFirstProbeCost = 50;

// What some amount of work took. A unit is a byte or a call.
struct WorkSample {
  Nanos wall = 0;
  Nanos cpu = 0;
  double units = 1;
};

// Most calls go the way that is believed to be better. Now and then a *probe* goes the other way, and several
// probes in a row that do better reverse the belief. The caller locks.
class GainMeter {
 public:
  struct Prior {
    bool pays = true;
    double min_gain = 0;  // The share of the cost that acting must save.
    Nanos set_up = 0;     // What the first probe costs besides its work.
    // An estimate of the wall time for each unit, going the other way.
    std::optional<double> other_wall;
  };
  explicit GainMeter(const Prior& prior);

  [[nodiscard]] bool pays() const { return pays_; }

  struct Step {
    bool acts;
    bool is_probe;
    bool is_measured;  // If so, call `add` afterwards.
  };
  // Decides on the next call. A probe would be made on `probe_units` of its units.
  Step next(double units, double probe_units);
  void add(bool acted, const WorkSample& sample);

 private:
  // For each unit.
  struct Cost {
    double wall = 0;
    double cpu = 0;

    [[nodiscard]] double total() const;
  };

  // The latest samples of one way.
  class Recent {
   public:
    void add(const Cost& cost);
    [[nodiscard]] std::size_t count() const { return count_; }
    [[nodiscard]] const Cost& newest() const { return costs_.at((count_ - 1) % costs_.size()); }
    [[nodiscard]] const Cost& median() const { return median_; }
    [[nodiscard]] const Cost& lower_quartile() const { return lower_quartile_; }
    // How far wall times have lately been from their median.
    [[nodiscard]] double scatter() const { return scatter_; }

   private:
    std::array<Cost, 8> costs_{};
    std::size_t count_ = 0;
    Cost median_;
    Cost lower_quartile_;
    double scatter_ = 0;
  };

  [[nodiscard]] bool beats_usual_way(const Cost& probe) const;
  [[nodiscard]] bool probe_is_due(double probe_units) const;
  void add_probe(const Cost& cost);

  bool pays_at_first_;
  bool pays_;
  double min_gain_;
  std::optional<Nanos> set_up_;  // Until the first probe.
  double time_since_probe_ = 0;
  Recent usual_;
  Recent probes_;  // The newest probe, and those before it that have won in a row.
  int wins_ = 0;
  std::size_t samples_since_probe_ = 0;
  std::uint32_t short_calls_ = 0;
};

}  // namespace backstall::policies
