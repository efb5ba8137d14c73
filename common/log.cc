#include "common/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_color_sinks.h>

namespace harrow::log {

void Write(Level level, std::string_view message) {
  static const auto kLogger = [] {
    auto logger = spdlog::stderr_color_mt("harrow");
    logger->set_pattern("%Y-%m-%d %H:%M:%S.%e %^%l%$: %v");
    return logger;
  }();
  switch (level) {
    case Level::kInfo: kLogger->info(message); break;
    case Level::kWarning: kLogger->warn(message); break;
    case Level::kError: kLogger->error(message); break;
  }
}

}  // namespace harrow::log
