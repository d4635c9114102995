// StringFormat, Print and PrintV2.
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <vector>

#include "absl/strings/str_split.h"
#include "core/io/writable_paths.h"
#include "core/printable.h"
#include "kernels/strings/each_string.h"
#include "kernels/strings/ops.h"
#include "kernels/strings/summary.h"

namespace thaw::impl {
namespace {

Status StringFormat(KernelContext& context) {
  const Attrs& attrs = context.attrs();
  const std::vector<std::string> pieces =
      absl::StrSplit(attrs.String("template"), attrs.String("placeholder"));
  THAW_REQUIRE(std::ssize(pieces) == context.num_inputs() + 1, "the template has ",
               Count(std::ssize(pieces) - 1, "placeholder"), ", but the node has ",
               Count(context.num_inputs(), "input"));
  std::string text = pieces[0];
  for (int i = 0; i < context.num_inputs(); ++i) {
    text += PrintedElements(context.input(i), attrs.Int("summarize")) + pieces[i + 1];
  }
  context.SetOutput(0, Tensor::Scalar(std::move(text)));
  return OkStatus();
}

// One call, so that the lines of several threads do not mix.
bool WriteAndFlush(std::string_view text, std::FILE* stream) {
  return std::fwrite(text.data(), 1, text.size(), stream) == text.size() &&
         std::fflush(stream) == 0;
}

class PrintKernel final : public Kernel {
 public:
  Status Prepare(PrepareContext& context) override {
    runs_ = context.state().FindOrCreate<RunCount>(context.call().name);
    return OkStatus();
  }

  Status Run(KernelContext& context) const override {
    const Attrs& attrs = context.attrs();
    const int64_t first_n = attrs.Int("first_n");
    if (first_n < 0 || runs_->count++ < first_n) {
      std::string line = attrs.String("message");
      for (int i = 1; i < context.num_inputs(); ++i) {
        const Tensor& data = context.input(i);
        const std::string text = PrintedElements(data, attrs.Int("summarize"));
        line += data.rank() == 0 ? Cat("[", text, "]") : text;
      }
      WriteAndFlush(PrintableLines(line) + "\n", stderr);
    }
    context.SetOutput(0, context.TakeInput(0));
    return OkStatus();
  }

 private:
  // A node has one for all the plans of its session.
  struct RunCount {
    std::atomic<int64_t> count = 0;
  };

  std::shared_ptr<RunCount> runs_;
};

Status AppendPrintedText(const FileAccess& files, std::string_view path, std::string_view text) {
  THAW_ASSIGN_OR_RETURN(const std::string real_path, files.Resolve(path));
  std::FILE* file = std::fopen(real_path.c_str(), "ab");
  const bool is_written = file != nullptr && WriteAndFlush(text, file);
  const int error = errno;
  if (file != nullptr) std::fclose(file);
  if (is_written) return OkStatus();
  return FailedPrecondition("cannot write to '", path, "': ", std::strerror(error));
}

Status PrintV2(KernelContext& context) {
  constexpr std::string_view kFilePrefix = "file://";
  THAW_ASSIGN_OR_RETURN(const std::string_view input, StringScalar(context.input(0), "input"));
  const std::string text = Cat(input, context.attrs().String("end"));
  const std::string_view stream = context.attrs().String("output_stream");
  if (stream.starts_with(kFilePrefix)) {
    return AppendPrintedText(WritablePaths(context.state()), stream.substr(kFilePrefix.size()),
                             text);
  }
  THAW_REQUIRE(stream == "stdout" || stream == "stderr" || stream == "log(info)" ||
                   stream == "log(warning)" || stream == "log(error)",
               "output_stream '", stream,
               "' is not stdout, stderr, log(info), log(warning), log(error) or file://PATH");
  WriteAndFlush(PrintableLines(text), stream == "stdout" ? stdout : stderr);
  return OkStatus();
}

}  // namespace

void RegisterStringPrinting(Registry& registry) {
  registry.Op("StringFormat(inputs: T) -> (output: string)")
      .Attrs(
          "T: list(type) >= 0; template: string = '%s'; placeholder: string = '%s'; "
          "summarize: int = 3")
      .Shape(ScalarShapes)
      .Kernel(StringFormat);
  registry.Op("Print(input: T, data: U) -> (output: T)")
      .Attrs(
          "T: type; U: list(type) >= 0; message: string = ''; first_n: int = -1; "
          "summarize: int = 3")
      .Traits(kSideEffect)
      .Shape(SameAsInput)
      .Kernel<PrintKernel>();
  registry.Op("PrintV2(input: string)")
      .Attrs("output_stream: string = 'stderr'; end: string = '\n'")
      .Traits(kSideEffect)
      .Shape(UnknownShapes)
      .Kernel(PrintV2);
}

}  // namespace thaw::impl
