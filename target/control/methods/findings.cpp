#include "target/control/methods/findings.h"

#include <nlohmann/json.hpp>

#include "base/text.h"

namespace rdmatgt::control {

api::Json findings_json(const std::vector<monitor::Finding>& findings) {
  constexpr std::array kLevels{"ok", "info", "warning", "error"};
  const auto worst = findings.front().level;
  api::Json json = {{"health", worst <= monitor::Finding::kInfo ? "ok" : kLevels.at(worst)}};
  for (const monitor::Finding& finding : findings) {
    json["findings"].push_back({{"check", finding.check},
                                {"severity", kLevels.at(finding.level)},
                                {"message", printable(finding.message)},
                                {"fix", printable(finding.fix)}});
  }
  return json;
}

}  // namespace rdmatgt::control
