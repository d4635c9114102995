#include "runtime/drawing/draw.h"

#include <filesystem>

#include "core/io/file.h"
#include "runtime/diagnosis/fix_file.h"
#include "runtime/drawing/annotate.h"
#include "runtime/drawing/formats.h"
#include "runtime/drawing/outline.h"

namespace thaw::impl {
namespace {

bool IsDotPath(std::string_view path) { return path.ends_with(".dot") || path.ends_with(".gv"); }

// Not the whole path: the page is made to be passed on.
std::string TitleOf(const Model& model) {
  const std::filesystem::path file = model.file;
  if (file.empty()) return "graph";
  if (file.stem() != "saved_model") return file.filename();
  return std::filesystem::absolute(file).lexically_normal().parent_path().filename();
}

StatusOr<Drawing> DrawOrThrow(const std::shared_ptr<const Model>& model,
                              const std::shared_ptr<const Registry>& registry,
                              const DiagnosisOptions& options, const std::string& out) {
  if (!out.empty()) {
    THAW_RETURN_IF_ERROR(CheckIsNoInput(out, *model, options));
    THAW_RETURN_IF_ERROR(CheckDrawingPath(out));
  }
  THAW_ASSIGN_OR_RETURN(Drawing drawing, OutlineGraph(model->graph, *registry, options.request));
  drawing.title = TitleOf(*model);
  THAW_ASSIGN_OR_RETURN(drawing.diagnosis, Diagnose(model, registry, options));
  THAW_ASSIGN_OR_RETURN(const Target target, TargetOf(options, *registry));
  const Status annotated = Catching([&] {
    Annotate(drawing, Examination(*model, *registry, target, options.request));
    return OkStatus();
  });
  // A malformed graph is drawn bare, and its finding says why.
  if (drawing.diagnosis.errors() == 0) THAW_RETURN_IF_ERROR(annotated);
  if (!out.empty()) {
    THAW_RETURN_IF_ERROR(
        WriteFileAtomically(out, IsDotPath(out) ? DrawingDot(drawing) : DrawingPage(drawing)));
  }
  return drawing;
}

}  // namespace

Status CheckDrawingPath(std::string_view path) {
  THAW_REQUIRE(path.ends_with(".html") || path.ends_with(".htm") || IsDotPath(path), "'", path,
               "' must end in .html or .dot");
  return OkStatus();
}

StatusOr<Drawing> Draw(const std::shared_ptr<const Model>& model,
                       const std::shared_ptr<const Registry>& registry,
                       const DiagnosisOptions& options, const std::string& out) {
  return Catching([&] { return DrawOrThrow(model, registry, options, out); });
}

}  // namespace thaw::impl
