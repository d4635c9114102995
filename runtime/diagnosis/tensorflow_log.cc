#include "runtime/diagnosis/tensorflow_log.h"

#include <re2/re2.h>

#include <algorithm>
#include <mutex>

#include "absl/strings/str_replace.h"
#include "core/io/text_file.h"
#include "runtime/diagnosis/kernel_table.h"

namespace thaw::impl {
namespace {

using Kind = LoggedError::Kind;
using Groups = std::vector<std::string>;

// A space in `pattern` stands for any white space, as mail wraps lines. Logs need not be valid
// UTF-8, so it works on bytes. Each is compiled once, as a long log uses it for every row.
const RE2& CompiledPattern(const std::string& pattern) {
  static std::mutex mutex;
  static std::map<std::string, RE2> compiled;
  const std::lock_guard lock(mutex);
  const std::string spaced = absl::StrReplaceAll(pattern, {{" ", "\\s+"}});
  return compiled.try_emplace(pattern, spaced, RE2::Latin1).first->second;
}

// The groups of each match.
std::vector<Groups> Matches(std::string_view text, const std::string& pattern,
                            std::vector<size_t>* starts = nullptr) {
  const RE2& expression = CompiledPattern(pattern);
  std::vector<re2::StringPiece> found(expression.NumberOfCapturingGroups() + 1);
  std::vector<Groups> matches;
  for (size_t from = 0; expression.Match({text.data(), text.size()}, from, text.size(),
                                         RE2::UNANCHORED, found.data(), std::ssize(found));) {
    Groups& groups = matches.emplace_back();
    for (size_t i = 1; i < found.size(); ++i) groups.emplace_back(found[i].begin(), found[i].end());
    const size_t start = found[0].data() - text.data();
    if (starts != nullptr) starts->push_back(start);
    from = start + found[0].size();
  }
  return matches;
}

// The first group of the first of `patterns` that is found, or nothing.
std::string FirstMatch(std::string_view text, std::initializer_list<std::string> patterns) {
  for (const std::string& pattern : patterns) {
    if (const auto matches = Matches(text, pattern); !matches.empty()) return matches[0][0];
  }
  return "";
}

// Undoes what terminals, forums, word processors and JSON logs do to a message.
std::string PlainText(std::string text) {
  RE2::GlobalReplace(&text, CompiledPattern("\x1b\\[[0-9;]*m"), "");
  return absl::StrReplaceAll(text, {{"\r\n", "\n"},
                                    {"\r", "\n"},
                                    {"\\n", "\n"},
                                    {"\\t", " "},
                                    {"\\'", "'"},
                                    {"\\\"", "\""},
                                    {"\u2018", "'"},
                                    {"\u2019", "'"},
                                    {"\u201c", "\""},
                                    {"\u201d", "\""},
                                    {"\u00a0", " "},
                                    {"&#39;", "'"},
                                    {"&quot;", "\""},
                                    {"&lt;", "<"},
                                    {"&gt;", ">"}});
}

// "device='CPU'; T in [DT_INT32]; Tindices in [DT_INT64]", wherever it stands in its line.
std::optional<std::vector<KernelDef>> KernelsIn(std::string_view message) {
  const auto rows =
      Matches(message, R"(\bdevice=['"](\w+)['"]((?:;\s*\w+(?: in \[[^\]']*\]|='[^']*'))*)(;?))");
  if (rows.empty() && Matches(message, "<no registered kernels>").empty()) return std::nullopt;
  std::vector<KernelDef> kernels;
  for (const Groups& row : rows) {
    const bool is_cut_short = !row[2].empty();
    const bool needs_label = row[1].find("label=") != std::string::npos;
    if (is_cut_short || needs_label || row[0].starts_with("XLA")) continue;
    KernelDef kernel;
    for (const Groups& constraint : Matches(row[1], R"((\w+) in \[([^\]]*)\])")) {
      DTypeSet allowed;
      for (const Groups& name : Matches(constraint[1], R"((DT_\w+))")) {
        allowed = allowed | ParseTableDType(name[0]).value_or(DType::kInvalid);
      }
      kernel.constraints.push_back({constraint[0], allowed});
    }
    for (const std::string& device : row[0] == "DEFAULT" ? Groups{"CPU", "GPU"} : Groups{row[0]}) {
      kernel.device = device;
      kernels.push_back(kernel);
    }
  }
  return kernels;
}

std::optional<int> GpusIn(std::string_view message) {
  const std::string listed = FirstMatch(message, {R"(available devices(?: are)?:? \[([^\]]+)\])"});
  if (!listed.empty()) return std::ssize(Matches(listed, R"((?i)[/:]gpu:\d)"));
  const std::string types = FirstMatch(message, {R"(Registered devices: \[([^\]]+)\])"});
  if (!types.empty() && Matches(types, R"(\bGPU\b)").empty()) return 0;
  return std::nullopt;
}

void ReadColocationGroup(std::string_view message, LoggedError& error) {
  const std::string group = FirstMatch(message, {"(?s)Colocation group had(.*)"});
  for (const Groups& line :
       Matches(group, R"((?m)(\w+):((?:[\t\x20]+(?:XLA_)?[CG]PU)+)[\t\x20]*$)")) {
    if (Matches(line[1], R"(\bGPU)").empty()) error.host_only_ops.push_back(line[0]);
  }
  const std::string members = FirstMatch(group, {"(?s)Colocation members(.*)"});
  for (const Groups& member : Matches(members, R"((\S+)\x20\((\w+)\))")) {
    if (member[0] == error.node && error.op.empty()) error.op = member[1];
    error.members.push_back(member[0]);
  }
}

void ReadNode(std::string_view message, LoggedError& error) {
  error.node =
      FirstMatch(message, {R"(^Cannot assign a device (?:for operation|to node) '?([^\s':]+))",
                           R"((?:used by|compatible with node) (?:\{\{)?(?:node )?([^\s}]+))",
                           R"(\{\{node ([^\s}]+)\}\})", R"(\[\[(?:Node:|node) ([^\s\]]+))",
                           R"(building NodeDef '([^']+)')", R"(\[\[([^\s\]{]+)\]\])"});
  if (error.op.empty()) {
    error.op =
        FirstMatch(message, {R"(kernels registered for op ([\w>]+))", R"([\w}] = ([\w>]+)\[)",
                             R"(\bOp: ([\w>]+) Node attrs)", R"(\[Op:([\w>]+)\])"});
  }
  for (const Groups& attr : Matches(message, R"((\w+)=(DT_\w+))")) {
    const DType dtype = ParseTableDType(attr[1]).value_or(DType::kInvalid);
    if (!error.attrs.Has(attr[0])) error.attrs.Set(attr[0], Attr::Of(dtype));
  }
  error.pin = FirstMatch(message, {R"(device specification '([^']+)')",
                                   R"(explicitly assigned to (\S+))", R"(\b_device="([^"]+)\")"});
}

LoggedError ReadMessage(Kind kind, std::string op, std::string_view message) {
  LoggedError error{.kind = kind, .op = std::move(op)};
  ReadNode(message, error);
  ReadColocationGroup(message, error);
  error.kernels = KernelsIn(message);
  error.gpus = GpusIn(message);
  error.lacks_gpu_kernel = !Matches(message, "no supported kernel for GPU").empty();
  if (kind == Kind::kNoKernelThere) {
    const std::string type = FirstMatch(message, {R"(OpKernel for '?(\w+)'? devices)"});
    if (error.pin.empty() && !type.empty()) error.pin = Cat("/device:", type, ":0");
  }
  const std::string sizes = FirstMatch(message, {R"(batch_size[^\]]*\]: \[([^\]]*)\])"});
  for (const Groups& size : Matches(sizes, R"((\d{1,9}))")) {
    error.rnn_sizes.push_back(std::stoi(size[0]));
  }
  return error;
}

}  // namespace

StatusOr<std::vector<LoggedError>> ReadTensorFlowLog(std::string_view bytes) {
  // The group is the op, where the opening names it.
  constexpr std::pair<Kind, const char*> kOpenings[] = {
      {Kind::kNoKernel, R"(No OpKernel was registered to support Op ['"]?([\w>]+))"},
      {Kind::kNoKernel, R"(Could not find (?:valid )?device for node())"},
      {Kind::kNoKernelThere, R"(No registered ['"]?([\w>]+)['"]? OpKernel for)"},
      {Kind::kCannotAssign,
       R"((?s)(?:Cannot assign a device (?:for|to)(?:.{0,400}?Could not satisfy)?|Could not satisfy (?:explicit )?device specification)())"},
      {Kind::kUnregisteredOp, R"((?:Op type not registered|No op named) ['"]?([\w>]+))"},
      {Kind::kChannelsFirst, R"(only supports (?:the )?ND?HWC())"},
      {Kind::kRnnFailure, R"((?i)Failed to call ((?:Then|Do)Rnn(?:Back|For)ward))"}};
  constexpr size_t kMostMessages = 200;  // A training log may repeat one for days.
  constexpr size_t kLongestMessage = 1 << 18;

  THAW_ASSIGN_OR_RETURN(const std::string decoded, DecodeTextFile(bytes));
  const std::string text = PlainText(decoded);
  std::map<size_t, std::pair<Kind, std::string>> openings;
  for (const auto& [kind, pattern] : kOpenings) {
    std::vector<size_t> starts;
    const std::vector<Groups> matches = Matches(text, pattern, &starts);
    for (size_t i = 0; i < std::min(starts.size(), kMostMessages); ++i) {
      openings[starts[i]] = {kind, matches[i][0]};
    }
  }
  THAW_REQUIRE(
      !openings.empty(),
      "it has none of the messages that thaw can explain: \"No OpKernel was registered\", "
      "\"No registered 'X' OpKernel\", \"Could not find device for node\", \"Cannot assign "
      "a device\", \"Op type not registered\", \"only supports NHWC\" and \"Failed to call "
      "ThenRnnBackward\"");
  std::vector<LoggedError> errors;
  for (auto each = openings.begin(); each != openings.end(); ++each) {
    const size_t end = std::next(each) == openings.end() ? text.size() : std::next(each)->first;
    const size_t length = std::min(end - each->first, kLongestMessage);
    errors.push_back(ReadMessage(each->second.first, each->second.second,
                                 std::string_view(text).substr(each->first, length)));
  }
  return errors;
}

}  // namespace thaw::impl
