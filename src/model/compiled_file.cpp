#include "model/compiled_file.h"

#define XXH_INLINE_ALL
#ifndef NDEBUG
#define XXH_NO_INLINE_HINTS 1  // GCC cannot follow them at -Og.
#endif
#include <xxhash.h>

#include <cstring>
#include <utility>

#include "base/arithmetic.h"
#include "base/limits.h"
#include "base/text.h"

namespace outcrop {
namespace {

constexpr std::string_view kCompiledMagic = "\x89OUTCROP";
constexpr uint32_t kCompiledVersion = 1;

struct Header {
  char magic[kCompiledMagic.size()];
  uint32_t version;
  uint32_t section_count;
  uint64_t checksum;  // Of the count, and all that follows the header.

  Bytes count_as_bytes() const { return {&section_count, sizeof(section_count)}; }
};

enum class Kind : uint32_t { kModel = 1, kExternal = 2, kTarget = 3, kLayer = 4 };

// Offsets count from the start of the file. A layer's pieces are sections of one name, in order.
struct Section {
  Kind kind;
  uint32_t name_size;
  uint64_t name_offset;
  uint64_t offset;
  uint64_t size;
};

Status damaged_compiled_file(std::string_view fault) {
  return Status::invalid_model("the compiled model is damaged: {}; copy or save it again", fault);
}

// The pieces of a file behind its table, each on a cache line. Equal pieces are written once.
class Contents {
 public:
  explicit Contents(int64_t start) : end_(start) {}

  uint64_t add(Bytes bytes) {
    static constexpr uint8_t kZeros[kCacheLine] = {};
    const auto [known, is_new] =
        offsets_.emplace(std::pair(bytes.data(), bytes.size()), round_up(end_, kCacheLine));
    if (is_new) {
      pieces_.insert(pieces_.end(), {{kZeros, known->second - end_}, bytes});
      end_ = known->second + bytes.size();
    }
    return known->second;
  }

  const std::vector<Bytes>& pieces() const { return pieces_; }

 private:
  int64_t end_;
  std::map<std::pair<const uint8_t*, int64_t>, int64_t> offsets_;
  std::vector<Bytes> pieces_;
};

struct NamedPiece {
  Kind kind;
  std::string_view name;
  Bytes bytes;
};

std::vector<NamedPiece> list_pieces(const CompiledFile& file) {
  std::vector<NamedPiece> pieces = {{Kind::kModel, {}, file.model.bytes()},
                                    {Kind::kTarget, {}, Bytes::of(file.layers.target)}};
  for (const auto& [name, bytes] : file.external) {
    pieces.push_back({Kind::kExternal, name, bytes.bytes()});
  }
  for (const auto& [name, entry] : file.layers.entries) {
    for (const SharedBytes& bytes : entry) {
      pieces.push_back({Kind::kLayer, name, bytes.bytes()});
    }
  }
  return pieces;
}

}  // namespace

uint64_t checksum_of(const std::vector<Bytes>& pieces) {
  XXH3_state_t state{};
  XXH3_64bits_reset(&state);
  for (const Bytes piece : pieces) {
    if (!piece.empty()) {
      XXH3_64bits_update(&state, piece.data(), piece.size());
    }
  }
  return XXH3_64bits_digest(&state);
}

bool is_compiled_file(Bytes bytes) { return starts_with(bytes.text(), kCompiledMagic); }

Result<CompiledFile> read_compiled_file(const SharedBytes& file) {
  const Bytes bytes = file.bytes();
  if (!is_compiled_file(bytes) || !bytes.holds(0, sizeof(Header))) {
    return damaged_compiled_file("it has no header");
  }
  const auto header = bytes.read<Header>(0);
  if (header.version != kCompiledVersion) {
    return Status::invalid_model(
        "the compiled model has the format {}, and this release reads {}; upgrade Outcrop",
        header.version, kCompiledVersion);
  }
  const Bytes rest = bytes.from(sizeof(Header));
  if (checksum_of({header.count_as_bytes(), rest}) != header.checksum ||
      !rest.holds(0, uint64_t{header.section_count} * sizeof(Section))) {
    return damaged_compiled_file("its checksum is wrong");
  }
  if (reinterpret_cast<uintptr_t>(bytes.data()) % kCacheLine != 0) {
    return read_compiled_file(AlignedBuffer::copy_of(bytes));
  }
  CompiledFile compiled;
  limits::Allowance allowance(bytes.size());
  for (uint32_t number = 0; number < header.section_count; ++number) {
    const auto section = rest.element<Section>(number);
    if (!bytes.holds(section.name_offset, section.name_size) ||
        !bytes.holds(section.offset, section.size) || section.offset % kCacheLine != 0) {
      return damaged_compiled_file("a section lies outside it");
    }
    const bool is_copied = section.kind == Kind::kTarget;
    RETURN_IF_ERROR(
        allowance.spend(section.name_size + (is_copied ? static_cast<int64_t>(section.size) : 0)));
    const std::string name(bytes.part(section.name_offset, section.name_size).text());
    const SharedBytes piece(bytes.part(section.offset, section.size), file.owner());
    switch (section.kind) {
      case Kind::kModel: compiled.model = piece; break;
      case Kind::kExternal: compiled.external[name] = piece; break;
      case Kind::kTarget: compiled.layers.target = piece.bytes().text(); break;
      case Kind::kLayer: compiled.layers.entries[name].push_back(piece); break;
      default: return damaged_compiled_file("a section is of no known kind");
    }
  }
  return compiled;
}

Status write_compiled_file(const std::string& path, const CompiledFile& file) {
  const std::vector<NamedPiece> named = list_pieces(file);
  const int64_t table_size = static_cast<int64_t>(named.size()) * kSizeOf<Section>;
  Contents contents(kSizeOf<Header> + table_size);
  std::vector<Section> table;
  table.reserve(named.size());
  for (const auto& [kind, name, bytes] : named) {
    table.push_back({kind, static_cast<uint32_t>(name.size()), contents.add(Bytes::of(name)),
                     contents.add(bytes), static_cast<uint64_t>(bytes.size())});
  }
  std::vector<Bytes> pieces = contents.pieces();
  Header header = {{}, kCompiledVersion, static_cast<uint32_t>(table.size()), 0};
  kCompiledMagic.copy(header.magic, sizeof(header.magic));
  pieces.insert(pieces.begin(), {header.count_as_bytes(), Bytes(table.data(), table_size)});
  header.checksum = checksum_of(pieces);
  pieces.front() = {&header, sizeof(header)};
  return write_file(path, pieces);
}

}  // namespace outcrop
