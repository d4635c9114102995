// Each thread of an elementwise kernel takes four neighbouring elements of the output. That keeps
// enough bytes in flight to fill the memory bus, and shares out the branches on dtype.
#ifndef THAW_KERNELS_CUDA_ELEMENTWISE_LANES_H_
#define THAW_KERNELS_CUDA_ELEMENTWISE_LANES_H_

#include <cstdint>
#include <type_traits>

#include "core/truncate.h"
#include "kernels/cuda/elementwise/map_args.h"
#include "kernels/cuda/launch/device_code.h"

namespace thaw::impl::gpu {

inline constexpr int kLanes = 4;

constexpr int64_t GroupsOfLanes(int64_t count) { return (count + kLanes - 1) / kLanes; }

// Aligned so that it moves in one instruction, or as few as can be.
template <typename T>
struct alignas(sizeof(T) < 4 ? kLanes * sizeof(T) : 16) Lanes {
  T at[kLanes];
};

// Where a thread's elements are in one tensor. No offset is more than one above the one before.
struct Places {
  int64_t base;
  uint32_t offsets[kLanes];
};

// Lanes beyond the end repeat the last element, so that none needs a guard.
THAW_DEVICE inline Places PlacesOfGroup(int64_t group, int64_t count) {
  Places places = {group * kLanes, {}};
  const uint32_t last = count - places.base < kLanes ? count - places.base - 1 : kLanes - 1;
#pragma unroll
  for (uint32_t k = 0; k < kLanes; ++k) places.offsets[k] = k < last ? k : last;
  return places;
}

// Equal shapes and scalars make one axis and need no division; a row or a column needs one.
template <int kInputs>
THAW_DEVICE void FindInputs(const Walk& walk, const Places& output, Places (&inputs)[kInputs]) {
  uint32_t rest[kLanes];
#pragma unroll
  for (int k = 0; k < kLanes; ++k) rest[k] = static_cast<uint32_t>(output.base) + output.offsets[k];
#pragma unroll 1
  for (int a = 0; a < walk.rank - 1; ++a) {
    const Walk::Axis& axis = walk.axes[a];
#pragma unroll
    for (int k = 0; k < kLanes; ++k) {
      const uint32_t outer = axis.size.IntoShort(rest[k]);
      const uint32_t index = rest[k] - outer * static_cast<uint32_t>(axis.size.value());
      for (int i = 0; i < kInputs; ++i) inputs[i].offsets[k] += index * axis.strides[i];
      rest[k] = outer;
    }
  }
  const Walk::Axis& outermost = walk.axes[walk.rank - 1];
#pragma unroll
  for (int k = 0; k < kLanes; ++k) {
    for (int i = 0; i < kInputs; ++i) inputs[i].offsets[k] += rest[k] * outermost.strides[i];
  }
}

template <typename Stored>
THAW_DEVICE bool MoveAsOne(const Stored* first, const Places& places) {
  return places.offsets[kLanes - 1] - places.offsets[0] == kLanes - 1 &&
         reinterpret_cast<uintptr_t>(first) % alignof(Lanes<Stored>) == 0;
}

template <typename Stored>
THAW_DEVICE Lanes<Stored> ReadLanes(const void* data, const Places& places) {
  const Stored* base = static_cast<const Stored*>(data) + places.base;
  const Stored* first = base + places.offsets[0];
  if (MoveAsOne(first, places)) return *reinterpret_cast<const Lanes<Stored>*>(first);
  return {{*first, base[places.offsets[1]], base[places.offsets[2]], base[places.offsets[3]]}};
}

template <typename Stored>
THAW_DEVICE void WriteLanes(void* data, const Places& places, const Lanes<Stored>& values) {
  Stored* first = static_cast<Stored*>(data) + places.base;
  if (MoveAsOne(first, places)) {
    *reinterpret_cast<Lanes<Stored>*>(first) = values;
    return;
  }
#pragma unroll
  for (int k = 0; k < kLanes; ++k) first[places.offsets[k]] = values.at[k];
}

// As ConvertElements on the CPU.
template <typename To, typename From>
THAW_DEVICE To ConvertLane(From value) {
  if constexpr (std::is_class_v<From>) {
    return Widen(value);
  } else if constexpr (std::is_same_v<To, Half>) {
    return ToHalf(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, BFloat16>) {
    return ToBFloat16(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != 0;
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    return TruncateToInteger<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

template <typename To, typename From>
THAW_DEVICE Lanes<To> ConvertLanes(const Lanes<From>& from) {
  return {{ConvertLane<To>(from.at[0]), ConvertLane<To>(from.at[1]), ConvertLane<To>(from.at[2]),
           ConvertLane<To>(from.at[3])}};
}

// Calls `body(Stored())` for the C++ type of `dtype`, one of those that are computed as T.
template <typename T, typename Body>
THAW_DEVICE void ForStoredType(DType dtype, Body body) {
  if constexpr (std::is_same_v<T, float>) {
    if (dtype == DType::kFloat) return body(float());
    if (dtype == DType::kHalf) return body(Half());
    return body(BFloat16());
  } else if constexpr (std::is_same_v<T, int64_t>) {
    if (dtype == DType::kInt32) return body(int32_t());
    if (dtype == DType::kInt64 || dtype == DType::kUint64) return body(int64_t());
    if (dtype == DType::kUint8 || dtype == DType::kBool) return body(uint8_t());
    if (dtype == DType::kUint32) return body(uint32_t());
    if (dtype == DType::kInt16) return body(int16_t());
    if (dtype == DType::kUint16) return body(uint16_t());
    return body(int8_t());
  } else {
    return body(T());
  }
}

template <typename T>
THAW_DEVICE Lanes<T> LoadLanes(const void* data, DType dtype, const Places& places) {
  Lanes<T> values;
  ForStoredType<T>(dtype, [&](auto stored) {
    values = ConvertLanes<T>(ReadLanes<decltype(stored)>(data, places));
  });
  return values;
}

// `dtype` is bool, or is computed as T.
template <typename T>
THAW_DEVICE void StoreLanes(void* data, DType dtype, const Places& places, const Lanes<T>& values) {
  if (dtype == DType::kBool) return WriteLanes(data, places, ConvertLanes<bool>(values));
  ForStoredType<T>(dtype, [&](auto stored) {
    WriteLanes(data, places, ConvertLanes<decltype(stored)>(values));
  });
}

// Sets each element of a Walk's output to `Formula()(args, elements of the inputs...)`.
template <typename T, int kInputs, typename Args, typename Formula>
struct MapGroup {
  THAW_DEVICE void operator()(int64_t group) const {
    const Walk& walk = args.walk;
    const Places output = PlacesOfGroup(group, walk.count);
    Places places[kInputs] = {};
    FindInputs(walk, output, places);
    T operands[kLanes][kInputs];
    ForStoredType<T>(walk.input_type, [&](auto stored) {
      // Every read starts before the first conversion waits for one.
      Lanes<decltype(stored)> read[kInputs];
#pragma unroll
      for (int i = 0; i < kInputs; ++i) {
        read[i] = ReadLanes<decltype(stored)>(walk.inputs[i], places[i]);
      }
#pragma unroll
      for (int k = 0; k < kLanes; ++k) {
        for (int i = 0; i < kInputs; ++i) operands[k][i] = ConvertLane<T>(read[i].at[k]);
      }
    });
    Lanes<T> results;
#pragma unroll
    for (int k = 0; k < kLanes; ++k) results.at[k] = Formula()(args, operands[k]);
    StoreLanes(walk.output, walk.output_type, output, results);
  }
  Args args;
};

template <int kInputs, typename Formula, typename Args>
void MapWalk(const Args& args, Queue& queue) {
  ForComputeType(args.walk.input_type, queue, [&]<typename T>() {
    queue.ForEach(GroupsOfLanes(args.walk.count), MapGroup<T, kInputs, Args, Formula>{args});
  });
}

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_ELEMENTWISE_LANES_H_
