// The numbers of the protobuf fields of ONNX's messages, as far as we read or write them.
#pragma once

#include <cstdint>
#include <string_view>

namespace outcrop::onnx {

namespace model_field {
enum : uint32_t {
  kIrVersion = 1,
  kProducerName = 2,
  kProducerVersion = 3,
  kGraph = 7,
  kOpsetImport = 8,
  kMetadata = 14,
};
}

namespace opset_field {
enum : uint32_t { kDomain = 1, kVersion = 2 };
}

namespace entry_field {
enum : uint32_t { kKey = 1, kValue = 2 };
}

namespace graph_field {
enum : uint32_t {
  kNode = 1,
  kName = 2,
  kInitializer = 5,
  kInput = 11,
  kOutput = 12,
  kValueInfo = 13,
  kSparseInitializer = 15,
};
}

namespace node_field {
enum : uint32_t { kInput = 1, kOutput = 2, kName = 3, kOpType = 4, kAttribute = 5, kDomain = 7 };
}

namespace attribute_field {
enum : uint32_t {
  kName = 1,
  kFloat = 2,
  kInt = 3,
  kString = 4,
  kTensor = 5,
  kGraph = 6,
  kFloats = 7,
  kInts = 8,
  kStrings = 9,
  kType = 20,
};
}

// The values of attribute_field::kType.
namespace attribute_type {
enum : int32_t {
  kFloat = 1,
  kInt = 2,
  kString = 3,
  kGraph = 5,
  kFloats = 6,
  kInts = 7,
  kStrings = 8
};
}

namespace tensor_field {
enum : uint32_t {
  kDims = 1,
  kDataType = 2,
  kFloatData = 4,
  kInt32Data = 5,
  kInt64Data = 7,
  kName = 8,
  kRawData = 9,
  kDoubleData = 10,
  kUInt64Data = 11,
  kExternalData = 13,
  kIsExternal = 14,  // Its data_location, which has two values.
};
}

// ValueInfoProto, and the messages on the way down to one of its dimensions.
namespace value_field {
enum : uint32_t {
  kName = 1,
  kType = 2,
  kTensorOfType = 1,
  kElementOfTensor = 1,
  kShapeOfTensor = 2,
  kDimensionOfShape = 1,
  kSizeOfDimension = 1,
  kSymbolOfDimension = 2,
};
}

// Our keys in a model's metadata. "mean" and "std" may have a dot and an input's name behind them.
inline constexpr std::string_view kMeanKey = "mean";
inline constexpr std::string_view kDeviationKey = "std";
inline constexpr std::string_view kBatchSizeKey = "rknn.batch_size";
inline constexpr std::string_view kCustomStringKey = "rknn.custom_string";
// With any value: see quantize_ports().
inline constexpr std::string_view kQuantizedPortsKey = "rknn.quantized_ports";

}  // namespace outcrop::onnx
