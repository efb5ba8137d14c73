#include "agent/health/fault_signatures.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <span>

#include "agent/health/phrase_matcher.h"

namespace harrow::agent {
namespace {

constexpr auto kCardSignatures = std::to_array<std::string_view>({
    "uncorrectable ECC error encountered",     // CUDA and HIP
    "DRAM ECC failure",                        // ROCr
    "SRAM ECC failure",                        // ROCr
    "reason :ECC",                             // ROCr
    "uncorrectable hardware errors detected",  // amdgpu
    "poison is consumed",                      // amdgpu
    "Fatal error during GPU init",             // amdgpu
    "GuC initialization failed",               // i915
    "IOMMU catastrophic error",                // i915
    "LMEM not initialized by firmware",        // i915
});
constexpr auto kUnclearSignatures = std::to_array<std::string_view>({
    "Generic hang recovery",              // ROCr
    "reason :GPU Hang",                   // ROCr
    "HSA_STATUS_ERROR_OUT_OF_RESOURCES",  // ROCr
    "GPU reset begin",                    // amdgpu
    "UR_RESULT_ERROR_DEVICE_LOST",        // SYCL
    "PI_ERROR_DEVICE_LOST",               // SYCL
    "UR_RESULT_ERROR_OUT_OF_RESOURCES",   // SYCL
    "GPU HANG",                           // i915
});
constexpr std::array kCardXids = {48, 62, 64, 74, 79, 95, 119, 120, 140};
constexpr std::array kUnclearXids = {63, 92, 94, 154};
constexpr std::string_view kXidLead = "NVRM: Xid (";
constexpr std::string_view kResetLead = "GPU reset(";

// More than any signature takes up, with what stands inside it.
constexpr size_t kSignatureSpan = 64;

// Every byte of every log passes through here, and nearly all go no further.
bool MayNameFault(std::string_view text) {
  static const PhraseMatcher kMatcher = [] {
    std::vector<std::string_view> phrases = {kXidLead, kResetLead};
    phrases.insert(phrases.end(), kCardSignatures.begin(), kCardSignatures.end());
    phrases.insert(phrases.end(), kUnclearSignatures.begin(), kUnclearSignatures.end());
    return PhraseMatcher(std::move(phrases));
  }();
  return kMatcher.IsFoundIn(text);
}

// Whether `fits` accepts the text that follows some `lead`.
template <typename Predicate>
bool AnyAfter(std::string_view lead, std::string_view text, const Predicate& fits) {
  for (size_t start = 0; (start = text.find(lead)) != std::string_view::npos;) {
    text.remove_prefix(start + lead.size());
    if (fits(text.substr(0, kSignatureSpan - lead.size()))) return true;
  }
  return false;
}

// As in "NVRM: Xid (PCI:0000:9b:00): 79, pid=...".
std::optional<std::string> FindXid(std::string_view text, std::span<const int> wanted) {
  int xid = 0;
  const bool is_found = AnyAfter(kXidLead, text, [&](std::string_view rest) {
    const size_t close = rest.find("): ");
    if (close == std::string_view::npos) return false;
    const char* end = rest.data() + rest.size();
    const auto [after, error] = std::from_chars(rest.data() + close + 3, end, xid);
    return error == std::errc() && after != end && *after == ',' && std::ranges::count(wanted, xid) > 0;
  });
  return is_found ? std::optional(fmt::format("Xid {}", xid)) : std::nullopt;
}

// As in "GPU reset(2) failed".
bool HasFailedReset(std::string_view text) {
  return AnyAfter(kResetLead, text, [](std::string_view rest) {
    return rest.substr(std::min(rest.find(')'), rest.size())).starts_with(") failed");
  });
}

std::optional<std::string> FindSignature(std::string_view text, std::span<const std::string_view> signatures,
                                         std::span<const int> xids) {
  for (const std::string_view signature : signatures) {
    if (text.find(signature) != std::string_view::npos) return std::string(signature);
  }
  return FindXid(text, xids);
}

bool NamesLackOfMemory(std::string_view text) {
  static const PhraseMatcher kMatcher({"out of memory", "Out of memory", "OutOfMemory", "OUT_OF_MEMORY",
                                       "OUT_OF_DEVICE_MEMORY", "OUT_OF_HOST_MEMORY", "OUT_OF_RESOURCES",
                                       "RESOURCE_EXHAUSTED", "ALLOC_FAILED", "std::bad_alloc", "MemoryError",
                                       "Cannot allocate memory"});
  return kMatcher.IsFoundIn(text);
}

}  // namespace

std::optional<Fault> FindFault(std::string_view text) {
  if (!MayNameFault(text)) return std::nullopt;
  if (const auto found = FindSignature(text, kCardSignatures, kCardXids)) return {{Fault::Blame::kCard, *found}};
  if (HasFailedReset(text)) return {{Fault::Blame::kCard, "GPU reset failed"}};
  if (const auto found = FindSignature(text, kUnclearSignatures, kUnclearXids)) {
    return {{Fault::Blame::kUnclear, *found}};
  }
  return std::nullopt;
}

void FaultScanner::Feed(std::string_view chunk) {
  overlap_ += chunk;
  const std::optional<Fault> found = FindFault(overlap_);
  if (found && (!worst_ || found->blame > worst_->blame)) worst_ = found;
  lacks_memory_ = lacks_memory_ || (watches_memory_ && NamesLackOfMemory(overlap_));
  overlap_.erase(0, overlap_.size() - std::min(overlap_.size(), kSignatureSpan));
}

}  // namespace harrow::agent
