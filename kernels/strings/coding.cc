// Base64 and hashing.
#include <farmhash.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "kernels/strings/each_string.h"
#include "kernels/strings/ops.h"

namespace thaw::impl {
namespace {

Status EncodeBase64(KernelContext& context) {
  const bool pad = context.attrs().Bool("pad");
  return MapStrings<std::string>(context, [&](const std::string& bytes, std::string& text) {
    absl::WebSafeBase64Escape(bytes, &text);
    if (pad) text.append((4 - text.size() % 4) % 4, '=');
  });
}

// Abseil by itself would skip white space, and take dots for padding.
bool IsBase64Character(char c) {
  return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '=';
}

Status DecodeBase64(KernelContext& context) {
  return MapStrings<std::string>(context, [](const std::string& text, std::string& bytes) {
    THAW_REQUIRE(std::all_of(text.begin(), text.end(), IsBase64Character) &&
                     absl::WebSafeBase64Unescape(text, &bytes),
                 QuoteForMessage(text), " is not web-safe base64, which has - and _ for + and /");
    return OkStatus();
  });
}

Status StringToHashBucketFast(KernelContext& context) {
  const uint64_t buckets = context.attrs().Int("num_buckets");
  return MapStrings<int64_t>(context, [&](const std::string& text, int64_t& bucket) {
    bucket = util::Fingerprint64(text.data(), text.size()) % buckets;
  });
}

}  // namespace

void RegisterStringCoding(Registry& registry) {
  registry.Op("EncodeBase64(input: string) -> (output: string)")
      .Attrs("pad: bool = false")
      .Shape(SameAsInput)
      .Kernel(EncodeBase64);
  registry.Op("DecodeBase64(input: string) -> (output: string)")
      .Shape(SameAsInput)
      .Kernel(DecodeBase64);
  registry.Op("StringToHashBucketFast(input: string) -> (output: int64)")
      .Attrs("num_buckets: int >= 1")
      .Shape(SameAsInput)
      .Kernel(StringToHashBucketFast);
}

}  // namespace thaw::impl
