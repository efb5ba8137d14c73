#include <cmath>
#include <functional>
#include <random>

#include "coordinator/verdict/level.h"
#include "coordinator/verdict/sequential_test.h"
#include "tests/unit/catch.h"

namespace harrow::verdict {
namespace {

// Jobs from 1 on, each judged in its turn. A negative value is one that is then accepted.
std::optional<v1::Level> LevelAfterNights(const std::vector<double>& values, const Metric& metric = {}) {
  std::vector<Point> history;
  const auto level = [&] { return LevelAfter(std::span(history).last(std::min(history.size(), kMaxHistory)), metric); };
  for (const double value : values) {
    Point point = {.job = std::ssize(history) + 1, .is_accepted = value < 0};
    point.measurement.set_value(std::abs(value));
    if (const std::optional<v1::Level> held_to = level()) *point.measurement.mutable_level() = *held_to;
    history.push_back(point);
  }
  return level();
}

double LevelValue(const std::vector<double>& values, const Metric& metric = {}) {
  return LevelAfterNights(values, metric).value_or(v1::Level()).value();
}

// The first answer, and after how many pairs it came.
std::pair<v1::Finding, size_t> AnswerTo(const std::function<double(size_t)>& worsening, size_t tests = 1) {
  std::vector<double> pairs;
  v1::Finding finding = v1::FINDING_UNSPECIFIED;
  while (finding == v1::FINDING_UNSPECIFIED) {
    pairs.push_back(worsening(pairs.size()));
    finding = TestPairs(pairs, 0.03, tests);
  }
  return {finding, pairs.size()};
}

TEST_CASE("a level takes three values, and gets worse only by acceptance") {
  CHECK_FALSE(LevelAfterNights({100, 100}).has_value());
  CHECK(LevelValue({100, 300, 101}) == 101);
  std::vector<double> nights = {100, 100, 100};
  nights.resize(10 * kMaxHistory, 130);
  CHECK(LevelValue(nights) == 100);
  nights.insert(nights.end(), {-131, 130});
  CHECK(LevelValue(nights) == 131);
}

TEST_CASE("a level follows an improvement that lasts, and no luck") {
  CHECK(LevelValue({100, 100, 100, 70, 100}) == 100);
  CHECK(LevelValue({100, 100, 100, 70, 70, 100}) == 100);
  CHECK(LevelValue({100, 100, 100, 70, 72, 71}) == 71);
  CHECK(LevelValue({100, 100, 100, 99, 99, 99}) == 100);
  CHECK(LevelValue({100, 100, 100, 70, 70, 70}, {.lower_is_better = false}) == 100);
  CHECK(LevelValue({100, 100, 100, 130, 130, 130}, {.lower_is_better = false}) == 130);
}

TEST_CASE("the band widens with noise, and not with one outlier") {
  const auto band = [](const std::vector<double>& values) {
    return LevelAfterNights(values).value_or(v1::Level()).band();
  };
  CHECK(band({100, 101, 100, 99, 100, 300, 100}) == 0.06);
  CHECK(band({100, 120, 95, 118, 90, 121, 100}) > 0.3);
}

TEST_CASE("pairs stop as soon as the answer is clear") {
  using Answer = std::pair<v1::Finding, size_t>;
  CHECK(AnswerTo([](size_t) { return 0.0; }) == Answer(v1::FINDING_STEADY, 2));
  CHECK(AnswerTo([](size_t) { return -0.5; }).first == v1::FINDING_STEADY);
  CHECK(AnswerTo([](size_t) { return 0.02; }).first == v1::FINDING_STEADY);
  CHECK(AnswerTo([](size_t) { return 0.04; }).first == v1::FINDING_SLOWER);
  CHECK(AnswerTo([](size_t) { return 0.3; }) == Answer(v1::FINDING_SLOWER, 4));
  CHECK(AnswerTo([](size_t) { return 0.3; }, 1000).second > 4);
  CHECK(AnswerTo([](size_t pair) { return pair == 0 ? 0.3 : 0.0; }) == Answer(v1::FINDING_STEADY, 3));
  CHECK(AnswerTo([](size_t pair) { return pair % 2 == 0 ? 0.25 : -0.2; }).first == v1::FINDING_TOO_NOISY);
}

TEST_CASE("no kind of noise makes pairs cry wolf") {
  std::mt19937_64 random(16);  // NOLINT(cert-msc32-c, cert-msc51-cpp)
  std::normal_distribution<double> normal;
  std::uniform_real_distribution<double> uniform;
  int alarms = 0;
  for (int task = 0; task < 600; ++task) {
    const double noise = std::pow(10, -2.5 + 1.8 * uniform(random));
    const double hiccups = 0.3 * uniform(random);
    const auto run = [&] { return noise * normal(random) + (uniform(random) < hiccups ? 0.26 : 0); };
    alarms += static_cast<int>(AnswerTo([&](size_t) { return run() - run(); }, 600).first == v1::FINDING_SLOWER);
  }
  CHECK(alarms == 0);
}

}  // namespace
}  // namespace harrow::verdict
