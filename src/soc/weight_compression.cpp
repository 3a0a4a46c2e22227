// There are 16 streams, and stream k holds bytes 4k to 4k + 3 of every 64. In a stream, a prefix
// code picks a symbol, and the symbol says how many bits of a difference from the centre follow.
#include "soc/weight_compression.h"

#include <array>
#include <climits>

namespace outcrop {
namespace {

constexpr int64_t kLaneBytes = 4;
constexpr uint8_t kPlainMode = 0x00;
constexpr uint8_t kRunMode = 0x11;
constexpr uint32_t kEscapeSymbol = 7;
constexpr uint32_t kLastSymbol = 8;
constexpr int kSymbolBits = 4;

#pragma pack(push, 1)
struct StreamHeader {
  uint8_t mode;
  int16_t centre;
  uint8_t unused;
  uint32_t symbols;
  std::array<uint16_t, 4> run_lengths;
};
#pragma pack(pop)
static_assert(sizeof(StreamHeader) == kWeightStreamHeaderSize);

// The code of each entry of the symbol table, in reading order. Together they cover all bit
// strings.
constexpr std::string_view kCodes[] = {"00", "10", "111", "110", "011", "0101", "01001", "01000"};

// Reads each byte from its low end, and zeros beyond the last.
class BitReader {
 public:
  explicit BitReader(Bytes bytes) : bytes_(bytes) {}

  bool has_overrun() const { return position_ > bytes_.size() * CHAR_BIT; }

  uint32_t number(uint32_t width) {
    uint32_t value = 0;
    for (uint32_t bit = 0; bit < width; ++bit) {
      value |= bit_at(position_++) << bit;
    }
    return value;
  }

  // Moves past `code` if it comes next.
  bool accept(std::string_view code) {
    int64_t next = position_;
    for (const char digit : code) {
      if (bit_at(next++) != (digit == '1' ? 1 : 0)) {
        return false;
      }
    }
    position_ = next;
    return true;
  }

 private:
  uint32_t bit_at(int64_t position) const {
    const int64_t byte = position / CHAR_BIT;
    return byte < bytes_.size() ? (bytes_.data()[byte] >> (position % CHAR_BIT)) & 1U : 0;
  }

  Bytes bytes_;
  int64_t position_ = 0;
};

uint32_t read_symbol(BitReader& reader, uint32_t symbols) {
  for (const std::string_view code : kCodes) {
    if (reader.accept(code)) {
      break;
    }
    symbols >>= kSymbolBits;
  }
  return symbols & ((1U << kSymbolBits) - 1);
}

int read_difference(BitReader& reader, uint32_t symbol, uint8_t mode) {
  const bool is_negative = reader.number(1) != 0;
  uint32_t magnitude = 0;
  if (mode == kRunMode && symbol == kEscapeSymbol) {
    magnitude = reader.number(kEscapeSymbol);
    magnitude = magnitude == 0 ? 1U << kEscapeSymbol : magnitude;
  } else if (symbol > 0) {
    magnitude = (1U << (symbol - 1)) + reader.number(symbol - 1);
  }
  const auto value = static_cast<int>(magnitude);
  if (!is_negative) {
    return value;
  }
  return mode == kRunMode ? -value : -value - 1;
}

Result<std::vector<int8_t>> decode_stream(const CompressedStream& stream, size_t count) {
  if (stream.header.size() != sizeof(StreamHeader)) {
    return Status::unsupported("a weight stream has a header of {} bytes", stream.header.size());
  }
  const auto header = stream.header.read<StreamHeader>(0);
  const std::array<uint16_t, 4> run_lengths = header.run_lengths;
  if (header.mode != kPlainMode && header.mode != kRunMode) {
    return Status::unsupported("weight compression mode {:#x} is unknown", header.mode);
  }
  BitReader reader(stream.bits);
  std::vector<int8_t> weights;
  while (weights.size() < count) {
    const uint32_t symbol = read_symbol(reader, header.symbols);
    if (header.mode == kRunMode && (symbol == 0 || symbol == kLastSymbol)) {
      const size_t length = run_lengths[(symbol == 0 ? 0 : 2) + reader.number(1)];
      weights.insert(weights.end(), length, static_cast<int8_t>(header.centre));
    } else {
      const int difference = read_difference(reader, symbol, header.mode);
      weights.push_back(static_cast<int8_t>(header.centre + difference));
    }
    if (symbol > kLastSymbol || reader.has_overrun()) {
      return Status::invalid_model("a compressed weight stream is damaged or ends early");
    }
  }
  return weights;
}

}  // namespace

Result<std::vector<int8_t>> decompress_weights(const std::vector<CompressedStream>& streams,
                                               int64_t count) {
  if (streams.size() != kWeightStreams || count % (kWeightStreams * kLaneBytes) != 0) {
    return Status::unsupported("{} weights compressed in {} streams; only {} streams are known",
                               count, streams.size(), kWeightStreams);
  }
  std::vector<int8_t> weights;
  for (int64_t stream = 0; stream < kWeightStreams; ++stream) {
    ASSIGN_OR_RETURN(const std::vector<int8_t> lane,
                     decode_stream(streams[stream], count / kWeightStreams));
    weights.resize(count);  // Only now that a stream has shown the count to be real.
    for (int64_t i = 0; i < count / kWeightStreams; ++i) {
      weights[(i / kLaneBytes * kWeightStreams + stream) * kLaneBytes + i % kLaneBytes] = lane[i];
    }
  }
  return weights;
}

}  // namespace outcrop
