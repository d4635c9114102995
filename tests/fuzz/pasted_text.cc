// What people paste or type: TensorFlow's logs, kernel tables and the rules of a conversion.
#include "core/printable.h"
#include "runtime/conversion/rules.h"
#include "runtime/diagnosis/kernel_table.h"
#include "runtime/diagnosis/log_findings.h"
#include "tests/fuzz/parsers/target.h"

namespace thaw::impl {
namespace {

Status ExplainAsLog(std::string_view bytes, const Registry& registry) {
  THAW_ASSIGN_OR_RETURN(const std::vector<LoggedError> logged, ReadTensorFlowLog(bytes));
  ExplainLog(logged, TargetOfLog(logged), registry);
  return OkStatus();
}

}  // namespace

void FuzzParser(std::string_view bytes) {
  static const Registry registry;
  DemandNoInternalError(Catching([&] { return ExplainAsLog(bytes, registry); }));
  DemandNoInternalError(Catching([&] { return ReadKernelTable(bytes, registry).status(); }));
  DemandNoInternalError(Catching([&] { return ConversionRules().Add(bytes); }));

  const std::string shown = Printable(bytes);
  Demand(Printable(shown) == shown && shown.find('\x1b') == std::string::npos,
         "nothing is left to escape");
}

}  // namespace thaw::impl
