// WAV files of 16-bit PCM.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/io/file_kind.h"
#include "core/op.h"
#include "kernels/audio/ops.h"

namespace thaw::impl {
namespace {

constexpr uint16_t kPcm = 1;
constexpr uint16_t kExtensible = 0xfffe;  // The real format then follows, at this offset:
constexpr size_t kSubformatOffset = 24;
constexpr float kFullScale = 32768;

// The start of the "fmt " chunk, as it lies in the file.
struct WavFormat {
  uint16_t encoding;
  uint16_t channels;
  uint32_t sample_rate;
  uint32_t bytes_per_second;
  uint16_t bytes_per_frame;
  uint16_t bits_per_sample;
};
static_assert(sizeof(WavFormat) == 16);

template <typename T>
T ReadAt(std::string_view bytes, size_t offset) {
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof(T));
  return value;
}

template <typename T>
void AppendBytes(std::string& bytes, const T& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof(T));
}

StatusOr<WavFormat> ReadWavFormat(std::string_view chunk) {
  THAW_REQUIRE(chunk.size() >= sizeof(WavFormat), "the WAV file's format chunk is too short");
  auto format = ReadAt<WavFormat>(chunk, 0);
  if (format.encoding == kExtensible && chunk.size() >= kSubformatOffset + 2) {
    format.encoding = ReadAt<uint16_t>(chunk, kSubformatOffset);
  }
  THAW_REQUIRE(format.encoding == kPcm && format.bits_per_sample == 16,
               "the WAV file must hold 16-bit PCM, but has format ", format.encoding, " with ",
               format.bits_per_sample, " bits a sample");
  THAW_REQUIRE(format.channels >= 1 && format.bytes_per_frame == 2 * format.channels,
               "the WAV file claims ", Count(format.channels, "channel"), " in frames of ",
               format.bytes_per_frame, " bytes");
  return format;
}

// Returns the samples. Chunks that say nothing of the sound are skipped.
StatusOr<std::string_view> ReadWav(std::string_view file, WavFormat& format) {
  constexpr size_t kFileHeader = 12;
  constexpr size_t kChunkHeader = 8;
  constexpr uint32_t kLeastOpenEndedSize = 0x7fff0000;  // What programs write into a pipe.
  THAW_REQUIRE(
      file.size() >= kFileHeader && file.starts_with("RIFF") && file.substr(8, 4) == "WAVE",
      "this is not a WAV file: its ", file.size(), " bytes do not start with a RIFF header",
      WhatItIsInstead(file));
  bool has_format = false;
  for (size_t at = kFileHeader; at + kChunkHeader <= file.size();) {
    const std::string_view id = file.substr(at, 4);
    const auto size = ReadAt<uint32_t>(file, at + 4);
    const std::string_view chunk = file.substr(at + kChunkHeader, size);
    if (id == "fmt ") {
      THAW_ASSIGN_OR_RETURN(format, ReadWavFormat(chunk));
      has_format = true;
    } else if (id == "data") {
      THAW_REQUIRE(has_format, "the WAV file has its samples before their format");
      THAW_REQUIRE(chunk.size() == size || size >= kLeastOpenEndedSize,
                   "the WAV file is cut short: it has ", chunk.size(), " of ", size,
                   " bytes of samples");
      return chunk;
    }
    at += kChunkHeader + size + size % 2;
  }
  return InvalidArgument("the WAV file has no data chunk");
}

// Missing channels repeat the last one, and missing samples are silence.
Status DecodeWav(KernelContext& context) {
  THAW_REQUIRE(context.input(0).rank() == 0, "contents must be one string");
  WavFormat format{};
  THAW_ASSIGN_OR_RETURN(const std::string_view data,
                        ReadWav(context.input(0).scalar<std::string>(), format));
  const auto desired = [&](std::string_view attr, int64_t present) {
    return context.attrs().Int(attr) == -1 ? present : context.attrs().Int(attr);
  };
  const auto frames = static_cast<int64_t>(data.size() / format.bytes_per_frame);
  Tensor audio = Tensor::Zeros(DType::kFloat, {desired("desired_samples", frames),
                                               desired("desired_channels", format.channels)});
  auto* sample = audio.data<float>();
  for (int64_t frame = 0; frame < std::min(frames, audio.dim(0)); ++frame) {
    for (int64_t channel = 0; channel < audio.dim(1); ++channel) {
      const int64_t source =
          frame * format.channels + std::min<int64_t>(channel, format.channels - 1);
      *sample++ = static_cast<float>(ReadAt<int16_t>(data, 2 * source)) / kFullScale;
    }
  }
  context.SetOutput(0, std::move(audio));
  context.SetOutput(1, Tensor::Scalar(static_cast<int32_t>(format.sample_rate)));
  return OkStatus();
}

Status DecodeWavShape(ShapeContext& context) {
  context.Set(0, {std::max(context.attrs().Int("desired_samples"), kUnknown),
                  std::max(context.attrs().Int("desired_channels"), kUnknown)});
  context.Set(1, PartialShape::Scalar());
  return OkStatus();
}

Status EncodeWav(KernelContext& context) {
  constexpr uint32_t kHeaderAfterSize = 36;
  const Tensor& audio = context.input(0);
  THAW_ASSIGN_OR_RETURN(const int64_t rate, IntScalar(context.input(1), "sample_rate"));
  THAW_REQUIRE(audio.rank() == 2 && audio.dim(1) >= 1 && audio.dim(1) < (1 << 15),
               "audio must be [samples, channels], with from 1 to 32767 channels");
  THAW_REQUIRE(rate > 0, "sample_rate is ", rate, ", but must be positive");
  THAW_REQUIRE(audio.size() < std::numeric_limits<int32_t>::max() - kHeaderAfterSize,
               "the audio is too long for a WAV file");
  const auto data_bytes = static_cast<uint32_t>(2 * audio.size());
  const auto channels = static_cast<uint16_t>(audio.dim(1));
  std::string file = "RIFF";
  AppendBytes(file, kHeaderAfterSize + data_bytes);
  file += "WAVEfmt ";
  AppendBytes(file, uint32_t{sizeof(WavFormat)});
  AppendBytes(file, WavFormat{kPcm, channels, static_cast<uint32_t>(rate),
                              static_cast<uint32_t>(2 * channels * rate),
                              static_cast<uint16_t>(2 * channels), 16});
  file += "data";
  AppendBytes(file, data_bytes);
  for (float value : audio.values<float>()) {
    const float level = std::isnan(value) ? 0 : std::round(value * kFullScale);
    AppendBytes(file, static_cast<int16_t>(std::clamp(level, -kFullScale, kFullScale - 1)));
  }
  context.SetOutput(0, Tensor::Scalar(std::move(file)));
  return OkStatus();
}

}  // namespace

void RegisterWavOps(Registry& registry) {
  registry.Op("DecodeWav(contents: string) -> (audio: float, sample_rate: int32)")
      .Attrs("desired_channels: int = -1; desired_samples: int = -1")
      .Shape(DecodeWavShape)
      .Kernel(DecodeWav);
  registry.Op("EncodeWav(audio: float, sample_rate: int32) -> (contents: string)")
      .Shape(ScalarShapes)
      .Kernel(EncodeWav);
}

}  // namespace thaw::impl
