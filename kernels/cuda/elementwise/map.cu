// The kernels whose every output element depends on one element of each input.
#include "kernels/cuda/elementwise/family.h"
#include "kernels/cuda/elementwise/float_formulas.h"
#include "kernels/cuda/elementwise/integer_formulas.h"
#include "kernels/cuda/elementwise/lanes.h"

namespace thaw::impl::gpu {
namespace {

struct NamedFormula {
  template <typename T>
  THAW_DEVICE T operator()(const MapArgs<Unary>& args, const T (&x)[1]) const {
    if constexpr (std::is_integral_v<T>) {
      return IntegerFormula(args.function, x[0], args.bits, args.fault);
    } else {
      return FloatFormula<T>(args.function, x[0], args.parameter);
    }
  }

  template <typename T>
  THAW_DEVICE T operator()(const MapArgs<Binary>& args, const T (&x)[2]) const {
    if constexpr (std::is_integral_v<T>) {
      return IntegerFormula(args.function, x[0], x[1], args.bits, args.fault);
    } else {
      return FloatFormula<T>(args.function, x[0], x[1], args.parameter, args.walk.input_type);
    }
  }
};

struct ClipFormula {
  template <typename T>
  THAW_DEVICE T operator()(const ClipArgs& /*args*/, const T (&x)[3]) const {
    return MaximumOf(MinimumOf(x[0], x[2]), x[1]);
  }
};

template <typename T>
struct CastGroup {
  THAW_DEVICE void operator()(int64_t group) const {
    const Walk& walk = args.walk;
    const Places places = PlacesOfGroup(group, walk.count);
    Lanes<T> values = LoadLanes<T>(walk.inputs[0], walk.input_type, places);
    if constexpr (std::is_floating_point_v<T>) {
#pragma unroll
      for (T& value : values.at) value = WithoutLowBits(value, args.dropped_bits);
    }
    const auto write = [&](auto stored) {
      WriteLanes(walk.output, places, ConvertLanes<decltype(stored)>(values));
    };
    const DType to = walk.output_type;
    if (to == DType::kFloat || to == DType::kHalf || to == DType::kBfloat16) {
      return ForStoredType<float>(to, write);
    }
    if (to == DType::kDouble) return write(double());
    if (to == DType::kBool) return write(bool());
    if (to == DType::kUint64) return write(uint64_t());
    ForStoredType<int64_t>(to, write);
  }
  CastArgs args;
};

void CastWalk(const CastArgs& args, Queue& queue) {
  const auto launch = [&]<typename T>() {
    queue.ForEach(GroupsOfLanes(args.walk.count), CastGroup<T>{args});
  };
  if (args.walk.input_type == DType::kUint64) return launch.operator()<uint64_t>();
  ForComputeType(args.walk.input_type, queue, launch);
}

template <typename Bits>
struct SelectGroup {
  THAW_DEVICE void operator()(int64_t group) const {
    const Places output = PlacesOfGroup(group, walk.count);
    Places places[3] = {};
    FindInputs(walk, output, places);
    const auto flags = ReadLanes<uint8_t>(walk.inputs[0], places[0]);
    const auto then = ReadLanes<Bits>(walk.inputs[1], places[1]);
    auto chosen = ReadLanes<Bits>(walk.inputs[2], places[2]);
#pragma unroll
    for (int k = 0; k < kLanes; ++k) {
      if (flags.at[k] != 0) chosen.at[k] = then.at[k];
    }
    WriteLanes(walk.output, output, chosen);
  }
  Walk walk;
};

void SelectWalk(const SelectArgs& args, Queue& queue) {
  ForWidth(args.width, queue, [&]<typename Bits>() {
    queue.ForEach(GroupsOfLanes(args.walk.count), SelectGroup<Bits>{args.walk});
  });
}

template <typename T>
struct AddAllGroup {
  THAW_DEVICE void operator()(int64_t group) const {
    using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
    const Places places = PlacesOfGroup(group, args.count);
    const auto nothing = static_cast<T>(-0.0);  // Adding it keeps the sign of a zero.
    Lanes<T> sum = {{nothing, nothing, nothing, nothing}};
    if (args.subtotal != nullptr) sum = ReadLanes<T>(args.subtotal, places);
#pragma unroll 1
    for (int i = 0; i < args.num_terms; ++i) {
      const Lanes<T> term = LoadLanes<T>(args.terms[i], args.term_type, places);
#pragma unroll
      for (int k = 0; k < kLanes; ++k) sum.at[k] = static_cast<Wrapping>(sum.at[k]) + term.at[k];
    }
    StoreLanes(args.sum, args.sum_type, places, sum);
  }
  AddAllArgs args;
};

void AddAll(const AddAllArgs& args, Queue& queue) {
  ForComputeType(args.term_type, queue, [&]<typename T>() {
    queue.ForEach(GroupsOfLanes(args.count), AddAllGroup<T>{args});
  });
}

template <typename T>
struct FindNonFiniteInGroup {
  THAW_DEVICE void operator()(int64_t group) const {
    bool is_finite = true;
    const Lanes<T> values = LoadLanes<T>(args.values, args.dtype, PlacesOfGroup(group, args.count));
    for (const T value : values.at) is_finite &= std::isfinite(value);
    if (!is_finite) Raise(args.fault);
  }
  FindNonFiniteArgs args;
};

void FindNonFinite(const FindNonFiniteArgs& args, Queue& queue) {
  ForComputeType<kWideFloats>(args.dtype, queue, [&]<typename T>() {
    queue.ForEach(GroupsOfLanes(args.count), FindNonFiniteInGroup<T>{args});
  });
}

}  // namespace

void AddMapRoutines(RoutineTable& table) {
  table.Add(MapWalk<1, NamedFormula, MapArgs<Unary>>);
  table.Add(MapWalk<2, NamedFormula, MapArgs<Binary>>);
  table.Add(MapWalk<3, ClipFormula, ClipArgs>);
  table.Add(CastWalk);
  table.Add(SelectWalk);
  table.Add(AddAll);
  table.Add(FindNonFinite);
}

}  // namespace thaw::impl::gpu
