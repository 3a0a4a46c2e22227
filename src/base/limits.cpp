#include "base/limits.h"

#include <cmath>
#include <optional>

#include "base/arithmetic.h"
#include "base/environment.h"

namespace outcrop::limits {
namespace {

// In its unit. Empty if the variable holds something else than a positive number.
std::optional<int> setting_of(const Adjustable& limit) {
  const std::string_view text = environment_variable(limit.variable);
  const std::optional<int> number = text.empty() ? limit.usual : parse_integer(text);
  return number > 0 ? number : std::nullopt;
}

}  // namespace

int64_t Adjustable::value() const { return setting_of(*this).value_or(usual) * unit; }

Status Adjustable::check(double amount) const {
  constexpr double kLargestShown = 0x1p62;
  const std::optional<int> setting = setting_of(*this);
  if (!setting) {
    return Status::invalid_argument("{} is '{}'; unset it, or set it to a whole number of {}",
                                    variable, environment_variable(variable), subject);
  }
  if (std::isnan(amount) || amount > static_cast<double>(*setting * unit)) {
    return Status::invalid_model(
        "the model needs at least {} {}, and the limit is {}; if you trust it, raise {}",
        divide_up(static_cast<int64_t>(std::fmin(amount, kLargestShown)), unit), subject, *setting,
        variable);
  }
  return Status::ok();
}

Allowance::Allowance(int64_t file_size) {
  constexpr int64_t kSharesOfMemory = 128;
  left_ = kMemory.value() / kSharesOfMemory + kGrowth * file_size;
}

Status Allowance::spend(int64_t bytes) {
  if (!covers(bytes)) {
    return Status::invalid_model(
        "the model unfolds to more than {} times its file; if you trust it, raise {}", kGrowth,
        kMemory.variable);
  }
  left_ -= bytes;
  return Status::ok();
}

}  // namespace outcrop::limits
