#include "kernels/math/chain_layout.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace thaw::impl {
namespace {

using StepKind = ChainStep::Kind;

constexpr int64_t kLongestBlock = 1024;
constexpr int64_t kFloatsInLine = 16;
constexpr int64_t kLeastBlock = 64;
constexpr int64_t kLeastSummedRow = kLeastBlock / 2;  // So that LengthenBlocks moves no sum.

// The strides of a tensor that is read as one of `shape`, which is broadcast to `rank` axes.
Shape BroadcastStrides(const Shape& tensor, const Shape& shape, int rank) {
  const Shape own = tensor.Strides();
  Shape strides = Shape::Filled(rank, 0);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] != 1) strides[rank - shape.rank() + axis] = own[axis];
  }
  return strides;
}

// Drops axes of size one, and joins those that are adjacent in every tensor.
void JoinAxes(ChainStage& stage) {
  const auto erase = [&](int axis) {
    stage.sizes.Erase(axis);
    for (ChainPlace& place : stage.places) place.strides.Erase(axis);
  };
  for (int axis = stage.sizes.rank() - 1; axis >= 0; --axis) {
    if (stage.sizes[axis] == 1) erase(axis);
  }
  for (int axis = stage.sizes.rank() - 2; axis >= 0; --axis) {
    if (std::ranges::all_of(stage.places, [&](const ChainPlace& place) {
          return place.strides[axis] == place.strides[axis + 1] * stage.sizes[axis + 1];
        })) {
      stage.sizes[axis + 1] *= stage.sizes[axis];
      erase(axis);
    }
  }
  while (stage.sizes.rank() < 2) {
    for (ChainPlace& place : stage.places) {
      place.strides.Insert(0, stage.sizes.rank() == 0 ? 1 : place.strides[0] * stage.sizes[0]);
    }
    stage.sizes.Insert(0, 1);
  }
}

// Where the last two axes hold little, takes the rows of a block from the longest axis.
void LengthenBlocks(ChainStage& stage) {
  if (stage.rows() * stage.columns() >= kLeastBlock) return;
  const int row_axis = stage.sizes.rank() - 2;
  const auto longest = static_cast<int>(
      std::max_element(stage.sizes.begin(), stage.sizes.end() - 1) - stage.sizes.begin());
  std::swap(stage.sizes[longest], stage.sizes[row_axis]);
  for (ChainPlace& place : stage.places) std::swap(place.strides[longest], place.strides[row_axis]);
}

// Decides how each place is read. `scratch_blocks` are taken already.
void CutIntoBlocks(ChainStage& stage, int scratch_blocks) {
  const int rank = stage.sizes.rank();
  const auto is_one_run = [&](const ChainPlace& place) {
    return place.row_stride == (place.is_in_scratch() ? 1 : place.strides.back()) * stage.columns();
  };
  std::vector<bool> is_written(stage.places.size());
  for (const ChainCall& call : stage.calls) is_written[call.z] = true;
  for (size_t i = 0; i < stage.places.size(); ++i) {
    ChainPlace& place = stage.places[i];
    place.row_stride = place.strides[rank - 2];
    // One row that serves many blocks is copied once for them all.
    const bool is_shared = place.row_stride == 0 && 2 * stage.columns() <= kLongestBlock &&
                           stage.rows() * stage.columns() >= 8 * kLongestBlock;
    const bool is_short = stage.columns() < kLeastOwnRow;
    if (!is_written[i] &&
        (place.strides.back() > 1 || ((is_shared || is_short) && !is_one_run(place)))) {
      place.scratch = scratch_blocks++;
    }
    if (place.is_in_scratch()) place.row_stride = stage.columns();
  }
  const int64_t room = kChainScratch / std::max(scratch_blocks, 1) / kFloatsInLine * kFloatsInLine;
  const int64_t block = std::min(room, kLongestBlock);
  stage.scratch_stride = block;
  stage.block_columns = std::min(block, stage.columns());
  stage.block_rows = std::clamp<int64_t>(block / stage.columns(), 1, stage.rows());
  stage.grid = stage.sizes;
  stage.grid[rank - 2] = (stage.rows() + stage.block_rows - 1) / stage.block_rows;
  stage.grid[rank - 1] = (stage.columns() + stage.block_columns - 1) / stage.block_columns;
  stage.blocks = stage.grid.num_elements();
  stage.block_cycles *= static_cast<double>(stage.block_rows * stage.block_columns);

  for (ChainCall& call : stage.calls) {
    const ChainPlace& x = stage.places[call.x];
    const ChainPlace& y = stage.places[call.y];
    if (!x.is_in_scratch() && x.strides.back() == 0) call.repeated = Repeated::kX;
    if (!y.is_in_scratch() && y.strides.back() == 0) call.repeated = Repeated::kY;
    call.by_rows = !is_one_run(x) || !is_one_run(y) || !is_one_run(stage.places[call.z]);
  }
}

class ChainPlanner {
 public:
  // Without `joins`, each step is a stage, and each sum is late.
  ChainPlanner(const ChainProgram& program, std::vector<Shape> shapes, bool joins)
      : program_(program),
        joins_(joins),
        stage_of_(program.num_values(), -1),
        last_reader_(program.num_values(), -1),
        has_tensor_(program.num_values()),
        place_of_(program.num_values()) {
    layout_.shapes = std::move(shapes);
  }

  ChainLayout Plan() && {
    GroupSteps();
    FindTensors();
    for (const std::vector<int>& group : groups_) layout_.stages.push_back(MakeStage(group));
    return std::move(layout_);
  }

 private:
  const Shape& ShapeOf(int value) const { return layout_.shapes[value]; }
  // The shape that a step walks over.
  const Shape& DomainOf(int value) const {
    return ShapeOf(program_.Is(value, StepKind::kSum) ? program_.step(value).x : value);
  }

  bool IsLateSum(int value) const {
    if (!program_.Is(value, StepKind::kSum)) return false;
    const Shape& shape = DomainOf(value);
    const int64_t axis = program_.step(value).axis;
    return !joins_ || (axis != -1 && axis != shape.rank() - 1) || shape.num_elements() == 0 ||
           shape.back() < kLeastSummedRow || shape.back() > kLongestBlock;
  }

  // Broadcasting only adds axes and elements, so smaller steps can run first. None is then
  // repeated for the elements of a larger one.
  void GroupSteps() {
    for (int value = program_.num_inputs; value < program_.num_values(); ++value) {
      const Shape& domain = DomainOf(value);
      if (program_.Is(value, StepKind::kPiece) || IsLateSum(value) || domain.num_elements() == 0) {
        continue;
      }
      const auto group = std::ranges::find_if(groups_, [&](const std::vector<int>& each) {
        return joins_ && DomainOf(each[0]) == domain;
      });
      (group != groups_.end() ? *group : groups_.emplace_back()).push_back(value);
    }
    std::ranges::sort(groups_, {}, [&](const std::vector<int>& group) {
      return std::tuple(DomainOf(group[0]).rank(), DomainOf(group[0]).num_elements(), group[0]);
    });
    for (int stage = 0; stage < std::ssize(groups_); ++stage) {
      for (const int value : groups_[stage]) {
        stage_of_[value] = stage;
        for (const int operand : {program_.step(value).x, program_.step(value).y}) {
          last_reader_[operand] = value;
          if (stage_of_[operand] != stage) has_tensor_[operand] = true;
        }
      }
    }
  }

  // An input that no step reads after `value` has been written.
  int FindDonor(int value) const {
    for (int input = 0; input < program_.num_inputs; ++input) {
      const int reader = last_reader_[input];
      const auto cuts_it = [&](const ChainStep& step) {
        return step.kind == StepKind::kPiece && step.x == input;
      };
      if (reader >= 0 && reader <= value && stage_of_[reader] == stage_of_[value] &&
          ShapeOf(input) == ShapeOf(value) && program_.Is(value, StepKind::kElementwise) &&
          std::ranges::none_of(program_.steps, cuts_it) &&
          std::ranges::count(layout_.allocations, input, &ChainLayout::Allocation::donor) == 0) {
        return input;
      }
    }
    return -1;
  }

  void FindTensors() {
    std::vector<int> output_of(program_.num_values(), -1);
    for (int output = 0; output < std::ssize(program_.results); ++output) {
      const int value = program_.results[output];
      output_of[value] = output;
      has_tensor_[IsLateSum(value) ? program_.step(value).x : value] = true;
      if (IsLateSum(value)) layout_.late_sums.push_back(output);
    }
    for (int value = program_.num_inputs; value < program_.num_values(); ++value) {
      if (program_.Is(value, StepKind::kSum)) has_tensor_[value] = !IsLateSum(value);
      if (!has_tensor_[value] || program_.Is(value, StepKind::kPiece)) continue;
      const int output = output_of[value];
      layout_.allocations.push_back({value, output, output >= 0 ? FindDonor(value) : -1});
    }
  }

  int PlaceOf(int value, ChainStage& stage) {
    if (place_of_[value] >= 0) return place_of_[value];
    ChainPlace place = {.tensor = has_tensor_[value] ? value : -1};
    Shape shape = DomainOf(value);
    if (program_.Is(value, StepKind::kSum)) shape.back() = 1;
    Shape whole = shape;
    if (program_.Is(value, StepKind::kPiece)) {
      const ChainStep& step = program_.step(value);
      place.tensor = step.x;
      whole = ShapeOf(step.x);
      const int axis = *NormalizeAxis(step.axis, whole.rank());
      place.offset = step.piece * shape.Product(axis, shape.rank());
    }
    place.strides = BroadcastStrides(whole, shape, stage.sizes.rank());
    stage.places.push_back(std::move(place));
    return place_of_[value] = static_cast<int>(stage.places.size()) - 1;
  }

  ChainStage MakeStage(const std::vector<int>& group) {
    std::ranges::fill(place_of_, -1);
    ChainStage stage = {.sizes = DomainOf(group[0])};
    stage.places.reserve(2 * group.size() + 1);
    stage.calls.reserve(group.size());
    std::vector<int> needed_by;  // The last step to read each block of scratch memory.
    for (const int value : group) {
      const ChainStep& step = program_.step(value);
      stage.calls.push_back({step.unary, step.binary, PlaceOf(step.x, stage),
                             PlaceOf(step.y, stage), PlaceOf(value, stage)});
      stage.block_cycles += step.cycles;
      if (has_tensor_[value]) continue;
      auto block = std::ranges::find_if(needed_by, [&](int reader) { return reader <= value; });
      if (block == needed_by.end()) block = needed_by.insert(block, 0);
      *block = last_reader_[value];
      stage.places[place_of_[value]].scratch = static_cast<int>(block - needed_by.begin());
    }
    JoinAxes(stage);
    LengthenBlocks(stage);
    CutIntoBlocks(stage, static_cast<int>(needed_by.size()));
    return stage;
  }

  const ChainProgram& program_;
  bool joins_;
  ChainLayout layout_;
  std::vector<std::vector<int>> groups_;  // The steps of each stage.
  // By value.
  std::vector<int> stage_of_;
  std::vector<int> last_reader_;  // In the order of running.
  std::vector<bool> has_tensor_;
  std::vector<int> place_of_;  // In the stage that is being made.
};

// One awkward broadcast must not slow every step, and a row that is summed must fit a block.
bool IsCramped(const ChainStage& stage) {
  const auto sums = [](const ChainCall& call) {
    return call.unary == nullptr && call.binary == nullptr;
  };
  return (stage.blocks > kLeastBlock && stage.block_rows * stage.block_columns < kLeastBlock) ||
         (stage.block_columns < stage.columns() && std::ranges::any_of(stage.calls, sums));
}

}  // namespace

StatusOr<ChainLayout> ChainLayout::For(const ChainProgram& program,
                                       std::vector<PartialShape> inputs) {
  THAW_ASSIGN_OR_RETURN(const std::vector<PartialShape> inferred,
                        program.InferShapes(std::move(inputs)));
  std::vector<Shape> shapes;
  shapes.reserve(inferred.size());
  for (const PartialShape& shape : inferred) {
    constexpr int64_t kMostElements = int64_t{1} << 56;  // So that no stride overflows.
    THAW_REQUIRE(shape.dims().num_elements() <= kMostElements, "a tensor of shape ", shape,
                 " has too many elements");
    shapes.push_back(shape.dims());
  }
  ChainLayout layout = ChainPlanner(program, std::move(shapes), /*joins=*/true).Plan();
  if (std::ranges::none_of(layout.stages, IsCramped)) return layout;
  return ChainPlanner(program, std::move(layout.shapes), /*joins=*/false).Plan();
}

}  // namespace thaw::impl
