#include "common/base/log.h"

#include <absl/time/clock.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_color_sinks.h>

#include <nlohmann/json.hpp>

namespace harrow::log {
namespace {

struct Journal {
  Journal() { logger->set_pattern("%Y-%m-%d %H:%M:%S.%e %^%l%$: %v"); }

  std::shared_ptr<spdlog::logger> logger = spdlog::stderr_color_mt("harrow");
  bool is_json = false;
};

Journal& TheJournal() {
  static Journal journal;
  return journal;
}

spdlog::level::level_enum SpdlogLevel(Level level) {
  if (level == Level::kInfo) return spdlog::level::info;
  return level == Level::kWarning ? spdlog::level::warn : spdlog::level::err;
}

std::string JsonEntry(Level level, std::string_view message) {
  const nlohmann::ordered_json entry = {
      {"time", absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::Now(), absl::UTCTimeZone())},
      {"level", spdlog::level::to_string_view(SpdlogLevel(level)).data()},
      {"message", message}};
  return entry.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

void UseJson() {
  TheJournal().logger->set_pattern("%v");
  TheJournal().is_json = true;
}

void Write(Level level, std::string_view message) {
  const Journal& journal = TheJournal();
  journal.logger->log(SpdlogLevel(level), journal.is_json ? JsonEntry(level, message) : std::string(message));
}

}  // namespace harrow::log
