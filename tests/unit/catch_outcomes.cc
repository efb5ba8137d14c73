// Hidden tests that end in every way that Catch2 has, for test_producers.py to get a real report of them.

#include <stdexcept>

#include "tests/unit/catch.h"

namespace harrow {
namespace {

int Two() { return 2; }

}  // namespace

TEST_CASE("outcome passes", "[.outcomes]") { CHECK(Two() == 2); }

TEST_CASE("outcome fails twice", "[.outcomes]") {
  CHECK(Two() == 3);
  CHECK(Two() == 4);
}

TEST_CASE("outcome throws", "[.outcomes]") { throw std::runtime_error("no device"); }

TEST_CASE("outcome may fail", "[.outcomes][!mayfail]") { CHECK(Two() == 3); }

TEST_CASE("outcome should fail", "[.outcomes][!shouldfail]") { CHECK(Two() == 3); }

}  // namespace harrow
