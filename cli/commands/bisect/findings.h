#pragma once

#include <string>
#include <vector>

#include "cli/commands/bisect/target.h"
#include "cli/output/record.h"

namespace harrow::cli::bisect {

// What the trials so far amount to, for people and for programs.
class Findings {
 public:
  Findings(const Target& target, const std::vector<Trial>& trials, int repeats);

  const Search& search() const { return search_; }
  bool HasCulprit() const;

  // One sentence.
  std::string Headline() const;
  // "bad (job 12): fail_accuracy"
  std::string Describe(const Trial& trial) const;

  void PrintTable() const;
  Record ToRecord() const;

 private:
  const std::string& Value(size_t position) const { return target_.values[position]; }
  std::vector<Trial> TrialsAt(size_t value) const;
  std::string WordFor(const Trial& trial) const;
  std::string DetailOf(const Trial& trial) const;
  // "3 bad, 1 good"
  std::string Score(size_t value) const;
  // What else a reader must know before acting on the headline.
  Names Caveats() const;
  bool IsGradual() const;

  const Target& target_;
  const std::vector<Trial>& trials_;
  Judge judge_;
  Search search_;
  Search::Conclusion conclusion_;
};

}  // namespace harrow::cli::bisect
