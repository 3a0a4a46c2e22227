// rknn_ext.h for C++11: objects that free themselves, and errors as exceptions. That header has the
// rules. Copies of an object share it, and get() gives its handle for the C calls.
#ifndef RKNN_HPP
#define RKNN_HPP

#include <algorithm>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "rknn_ext.h"

namespace rknn {

class Error : public std::runtime_error {
 public:
  explicit Error(int code) : std::runtime_error(rknn_ext_last_error()), code_(code) {}
  int code() const { return code_; }

 private:
  int code_;
};

// Takes the result of any C call.
inline void check(int code) {
  if (code != RKNN_SUCC) {
    throw Error(code);
  }
}

// A struct of rknn_ext.h with all its defaults.
template <typename Struct>
Struct defaults() {
  Struct value{};
  value.struct_size = sizeof(Struct);
  return value;
}

namespace detail {

template <typename Handle>
class Object {
 public:
  Object() = default;
  // Becomes its owner.
  explicit Object(Handle handle) : handle_(handle, rknn_ext_release) {}
  Handle get() const { return handle_.get(); }

 private:
  std::shared_ptr<typename std::remove_pointer<Handle>::type> handle_;
};

// Calls a function whose last parameter takes its result.
template <typename Result, typename Function, typename... Args>
Result produce(Function function, Args... args) {
  Result result{};
  check(function(args..., &result));
  return result;
}

template <typename Struct, typename Function, typename... Args>
Struct describe(Function function, Args... args) {
  Struct info = defaults<Struct>();
  check(function(args..., &info));
  return info;
}

// Calls a function with each index in turn, until its list ends.
template <typename Struct, typename Function, typename... Args>
std::vector<Struct> list(Function function, Args... args) {
  std::vector<Struct> items;
  for (Struct info = defaults<Struct>();; items.push_back(info)) {
    const int code = function(args..., static_cast<uint32_t>(items.size()), &info);
    if (code == RKNN_EXT_ERR_END) {
      return items;
    }
    check(code);
  }
}

inline const char* or_null(const std::string& text) {
  return text.empty() ? nullptr : text.c_str();
}

template <typename T>
uint32_t count(const std::vector<T>& items) {
  return static_cast<uint32_t>(items.size());
}

}  // namespace detail

inline std::vector<rknn_ext_device_info> devices(
    const rknn_ext_device_filter& filter = defaults<rknn_ext_device_filter>()) {
  return detail::list<rknn_ext_device_info>(rknn_ext_get_device, &filter);
}

// ---- Descriptions

inline rknn_ext_bytes in_memory(const void* data, uint64_t size) {
  return {sizeof(rknn_ext_bytes), RKNN_EXT_BYTES_MEMORY, data, -1, 0, size};
}
template <typename T>
rknn_ext_bytes in_memory(const std::vector<T>& elements) {
  return in_memory(elements.data(), elements.size() * sizeof(T));
}
inline rknn_ext_bytes in_file(const char* path, uint64_t offset = 0, uint64_t size = 0) {
  return {sizeof(rknn_ext_bytes), RKNN_EXT_BYTES_PATH, path, -1, offset, size};
}
inline rknn_ext_bytes in_fd(int fd, uint64_t offset = 0, uint64_t size = 0) {
  return {sizeof(rknn_ext_bytes), RKNN_EXT_BYTES_FD, nullptr, fd, offset, size};
}

using Shape = std::vector<int64_t>;

// An rknn_ext_value_info that owns its text.
struct Value {
  Value(Shape shape = {}, rknn_tensor_type type = RKNN_TENSOR_FLOAT32, float scale = 0,
        int32_t zero_point = 0)
      : shape(std::move(shape)), type(type), scale(scale), zero_point(zero_point) {}

  static Value from(const rknn_ext_value_info& info) {
    Value value(Shape(info.dims, info.dims + info.n_dims), info.type, info.scale, info.zero_point);
    value.name = info.name;
    for (uint32_t axis = 0; axis < info.n_dims; ++axis) {
      value.symbols.emplace_back(info.symbols[axis] == nullptr ? "" : info.symbols[axis]);
    }
    value.layout = info.layout;
    value.w_stride = info.w_stride;
    value.size = info.size;
    return value;
  }

  // It borrows the text, so a temporary has none to give.
  rknn_ext_value_info info() const&& = delete;
  rknn_ext_value_info info() const& {
    auto info = defaults<rknn_ext_value_info>();
    info.name = name.c_str();
    info.type = type;
    info.n_dims = detail::count(shape);
    for (size_t axis = 0; axis < std::min<size_t>(shape.size(), RKNN_MAX_DIMS); ++axis) {
      info.dims[axis] = shape[axis];
      info.symbols[axis] = axis < symbols.size() ? symbols[axis].c_str() : nullptr;
    }
    info.scale = scale;
    info.zero_point = zero_point;
    info.layout = layout;
    info.w_stride = w_stride;
    return info;
  }

  std::string name;
  Shape shape;
  std::vector<std::string> symbols;
  rknn_tensor_type type;
  float scale;
  int32_t zero_point;
  rknn_ext_layout layout = RKNN_EXT_LAYOUT_DENSE;
  uint32_t w_stride = 0;
  uint64_t size = 0;
};

struct Placement {
  std::string name;
  std::string op;
  std::string device;  // Empty if none can run it.
  std::string reason;

  // An rknn_ext_node_visitor for a std::vector of these.
  static void add_to(void* list, const rknn_ext_node_info* node) {
    static_cast<std::vector<Placement>*>(list)->push_back(
        {node->name, node->op, node->device == nullptr ? "" : node->device, node->reason});
  }
};

// An input or output of an instance.
struct Port {
  rknn_context instance;
  rknn_ext_direction direction;
  std::string name;  // If it is empty, the index counts.
  uint32_t index;

  rknn_ext_port get() const { return {instance, direction, detail::or_null(name), index}; }
  // For the shapes that are bound now.
  Value describe() const {
    const rknn_ext_port port = get();
    return Value::from(detail::describe<rknn_ext_value_info>(rknn_ext_instance_port, &port));
  }
};

// ---- Tensors and events

class Tensor : public detail::Object<rknn_ext_tensor> {
 public:
  // The tensor's elements, for as long as it lives. A const T only reads.
  template <typename T>
  class Lock {
   public:
    explicit Lock(const Tensor& tensor) : count_(tensor.describe().size / sizeof(T)) {
      const rknn_ext_access access = std::is_const<T>::value ? RKNN_EXT_READ : RKNN_EXT_WRITE;
      void* data = detail::produce<void*>(rknn_ext_tensor_lock, tensor.get(), access);
      data_.reset(static_cast<T*>(data), [tensor](T*) { rknn_ext_tensor_unlock(tensor.get()); });
    }
    T* begin() const { return data_.get(); }
    T* end() const { return begin() + count_; }
    T& operator[](size_t index) const { return begin()[index]; }

   private:
    size_t count_;
    std::shared_ptr<T> data_;
  };

  using Object::Object;
  Tensor() = default;
  explicit Tensor(const Value& value) : Tensor(value.info(), nullptr) {}
  Tensor(const Value& value, const rknn_ext_bytes& memory) : Tensor(value.info(), &memory) {}

  static Tensor for_roles(const std::vector<Port>& roles, int type = RKNN_EXT_OWN_TYPE) {
    std::vector<rknn_ext_port> ports(roles.size());
    std::transform(roles.begin(), roles.end(), ports.begin(),
                   [](const Port& role) { return role.get(); });
    return Tensor(detail::produce<rknn_ext_tensor>(rknn_ext_tensor_create_for, ports.data(),
                                                   detail::count(ports), type));
  }

  Value describe() const {
    return Value::from(detail::describe<rknn_ext_value_info>(rknn_ext_tensor_describe, get()));
  }
  template <typename T>
  Lock<T> lock() const {
    return Lock<T>(*this);
  }
  void copy_from(const Tensor& source) const { check(rknn_ext_tensor_copy(get(), source.get())); }

  // All its real values, in the order of its shape.
  std::vector<float> read() const {
    const Tensor dense{Value(describe().shape)};
    dense.copy_from(*this);
    const Lock<const float> values(dense);
    return {values.begin(), values.end()};
  }
  void write(const std::vector<float>& values) const {
    copy_from(Tensor(Value(describe().shape), in_memory(values)));
  }
  rknn_ext_rectangle write(const rknn_ext_image& image) const {
    return detail::produce<rknn_ext_rectangle>(rknn_ext_tensor_write_image, get(), &image);
  }
  void write(const rknn_ext_audio& audio) const {
    check(rknn_ext_tensor_write_audio(get(), &audio));
  }

 private:
  Tensor(const rknn_ext_value_info& info, const rknn_ext_bytes* memory)
      : Object(detail::produce<rknn_ext_tensor>(rknn_ext_tensor_create, &info, memory)) {}
};

class Event : public detail::Object<rknn_ext_event> {
 public:
  using Object::Object;
  static Event from_fd(int fd) {
    return Event(detail::produce<rknn_ext_event>(rknn_ext_event_from_fd, fd));
  }

  // The caller closes it.
  int new_fd() const { return detail::produce<int>(rknn_ext_event_to_fd, get()); }
  // Whether it has ended. It throws if its work has failed.
  bool wait(int32_t timeout_ms = RKNN_EXT_FOREVER) const {
    const int code = rknn_ext_event_wait(get(), timeout_ms);
    check(code == RKNN_EXT_ERR_PENDING ? RKNN_SUCC : code);
    return code == RKNN_SUCC;
  }
  void cancel() const { check(rknn_ext_event_cancel(get())); }
};

struct RunOptions {
  uint32_t repeats = 1;
  int32_t timeout_ms = 0;
  int32_t loop_timeout_ms = 0;
  std::vector<Event> after;

  // Calls rknn_ext_run or rknn_ext_pipeline_run.
  template <typename Function, typename Handle>
  void pass_to(Function run, Handle handle, rknn_ext_event* done) const {
    std::vector<rknn_ext_event> events(after.size());
    std::transform(after.begin(), after.end(), events.begin(),
                   [](const Event& event) { return event.get(); });
    const rknn_ext_run_options options = {sizeof(options), repeats,       timeout_ms,
                                          loop_timeout_ms, events.data(), detail::count(events)};
    check(run(handle, &options, done));
  }
};

// ---- From a model to an instance

class Model : public detail::Object<rknn_ext_model> {
 public:
  using Object::Object;
  explicit Model(const std::string& path) : Model(in_file(path.c_str())) {}
  explicit Model(const rknn_ext_bytes& source, const rknn_ext_open_options* options = nullptr)
      : Object(detail::produce<rknn_ext_model>(rknn_ext_model_open, &source, options)) {}
  explicit Model(const rknn_ext_processor& processor)
      : Object(detail::produce<rknn_ext_model>(rknn_ext_model_from_processor, &processor)) {}

  rknn_ext_model_info describe() const {
    return detail::describe<rknn_ext_model_info>(rknn_ext_model_describe, get());
  }
  std::vector<Value> inputs() const { return ports(RKNN_EXT_INPUT); }
  std::vector<Value> outputs() const { return ports(RKNN_EXT_OUTPUT); }

  // `nodes` gets what the device says to each.
  bool runs_on(const std::string& device, std::vector<Placement>* nodes = nullptr) const {
    const rknn_ext_node_visitor visit = nodes == nullptr ? nullptr : Placement::add_to;
    return detail::produce<int>(rknn_ext_model_check, get(), device.c_str(), visit, nodes) != 0;
  }

 private:
  std::vector<Value> ports(rknn_ext_direction direction) const {
    const auto infos = detail::list<rknn_ext_value_info>(rknn_ext_model_port, get(), direction);
    std::vector<Value> values(infos.size());
    std::transform(infos.begin(), infos.end(), values.begin(), Value::from);
    return values;
  }
};

class Compilation : public detail::Object<rknn_ext_compilation> {
 public:
  using Object::Object;
  explicit Compilation(const Model& model, const rknn_ext_compile_options& options =
                                               defaults<rknn_ext_compile_options>())
      : Object(detail::produce<rknn_ext_compilation>(rknn_ext_compile, model.get(), &options)) {}

  rknn_ext_compilation_info describe() const {
    return detail::describe<rknn_ext_compilation_info>(rknn_ext_compilation_describe, get());
  }
  std::vector<Placement> placement() const {
    std::vector<Placement> nodes;
    check(rknn_ext_compilation_placement(get(), Placement::add_to, &nodes));
    return nodes;
  }
  void save(const std::string& path) const {
    check(rknn_ext_compilation_save(get(), path.c_str()));
  }
};

class Instance {
 public:
  // Becomes the owner of a context, such as one from rknn_init.
  explicit Instance(rknn_context context)
      : context_(context),
        owner_(nullptr, [context](void* /*nothing*/) { rknn_destroy(context); }) {}
  explicit Instance(const Compilation& compilation)
      : Instance(detail::produce<rknn_context>(rknn_ext_instance_create, compilation.get())) {}
  // With the default compilation.
  explicit Instance(const Model& model) : Instance(Compilation(model)) {}

  rknn_context get() const { return context_; }
  Compilation compilation() const {
    return Compilation(detail::produce<rknn_ext_compilation>(rknn_ext_instance_compilation, get()));
  }

  Port input(uint32_t index = 0) const { return {get(), RKNN_EXT_INPUT, {}, index}; }
  Port input(std::string name) const { return {get(), RKNN_EXT_INPUT, std::move(name), 0}; }
  Port output(uint32_t index = 0) const { return {get(), RKNN_EXT_OUTPUT, {}, index}; }
  Port output(std::string name) const { return {get(), RKNN_EXT_OUTPUT, std::move(name), 0}; }

  void keep_state(const std::string& output, const std::string& input,
                  uint64_t capacity = 0) const {
    check(rknn_ext_keep_state(get(), output.c_str(), input.c_str(), capacity));
  }
  void reset() const { check(rknn_ext_reset(get())); }

  void run(const RunOptions& options = {}) const { options.pass_to(rknn_ext_run, get(), nullptr); }
  Event start(const RunOptions& options = {}) const {
    rknn_ext_event done = nullptr;
    options.pass_to(rknn_ext_run, get(), &done);
    return Event(done);
  }
  rknn_ext_timing timing() const {
    return detail::describe<rknn_ext_timing>(rknn_ext_get_timing, get());
  }

 private:
  rknn_context context_;
  std::shared_ptr<void> owner_;  // It destroys the context even if it cannot be allocated.
};

// An empty tensor unbinds the port.
inline void bind(const Port& port, const Tensor& tensor) {
  const rknn_ext_port own = port.get();
  check(rknn_ext_bind(&own, tensor.get()));
}

// Binds a new tensor that suits the port, and returns it.
inline Tensor bind_new(const Port& port, int type = RKNN_EXT_OWN_TYPE) {
  Tensor tensor = Tensor::for_roles({port}, type);
  rknn::bind(port, tensor);
  return tensor;
}

class Pipeline {
 public:
  // Each link is an output and an input. The pipeline keeps its stages.
  Pipeline(std::vector<Instance> stages, const std::vector<std::pair<Port, Port>>& links)
      : stages_(std::move(stages)) {
    std::vector<rknn_context> contexts(stages_.size());
    std::transform(stages_.begin(), stages_.end(), contexts.begin(),
                   [](const Instance& stage) { return stage.get(); });
    std::vector<rknn_ext_link> joints(links.size());
    std::transform(links.begin(), links.end(), joints.begin(),
                   [](const std::pair<Port, Port>& link) {
                     return rknn_ext_link{link.first.get(), link.second.get()};
                   });
    pipeline_ = detail::Object<rknn_ext_pipeline>(detail::produce<rknn_ext_pipeline>(
        rknn_ext_pipeline_create, contexts.data(), detail::count(contexts), joints.data(),
        detail::count(joints)));
  }

  rknn_ext_pipeline get() const { return pipeline_.get(); }
  void run(const RunOptions& options = {}) const {
    options.pass_to(rknn_ext_pipeline_run, get(), nullptr);
  }
  Event start(const RunOptions& options = {}) const {
    rknn_ext_event done = nullptr;
    options.pass_to(rknn_ext_pipeline_run, get(), &done);
    return Event(done);
  }
  void reset() const { check(rknn_ext_pipeline_reset(get())); }

 private:
  std::vector<Instance> stages_;
  detail::Object<rknn_ext_pipeline> pipeline_;
};

class Pool : public detail::Object<rknn_ext_pool> {
 public:
  explicit Pool(rknn_context context, uint32_t size = 0)
      : Object(detail::produce<rknn_ext_pool>(rknn_ext_pool_create, context, size)) {}

  uint32_t size() const { return detail::produce<uint32_t>(rknn_ext_pool_size, get()); }
  // The result is the frame's number.
  uint64_t submit(const std::vector<rknn_input>& inputs,
                  const std::vector<rknn_output>& outputs) const {
    return detail::produce<uint64_t>(rknn_ext_pool_submit, get(), inputs.data(),
                                     detail::count(inputs), outputs.data(), detail::count(outputs));
  }
  // Waits for that frame, or for the oldest. The result is its number, or 0 if none is left.
  uint64_t receive(uint64_t frame = 0) const {
    const int code = rknn_ext_pool_receive(get(), &frame, RKNN_EXT_FOREVER);
    check(code == RKNN_EXT_ERR_END ? RKNN_SUCC : code);
    return frame;
  }
};

// ---- Graphs

// Its functions return the name of the value that they add.
class Graph : public detail::Object<rknn_ext_graph> {
 public:
  class Node;

  Graph() : Object(detail::produce<rknn_ext_graph>(rknn_ext_graph_create)) {}

  std::string input(std::string name, Value value) const {
    value.name = name;
    const rknn_ext_value_info info = value.info();
    check(rknn_ext_graph_add_input(get(), &info));
    return name;
  }
  // `scales` has one for each slice along `axis`, or is empty.
  std::string constant(std::string name, Value value, const rknn_ext_bytes& data,
                       const std::vector<float>& scales = {}, uint32_t axis = 0) const {
    if (!scales.empty() && static_cast<int64_t>(scales.size()) != value.shape.at(axis)) {
      throw std::invalid_argument("'" + name + "' needs one scale for each slice along the axis");
    }
    value.name = name;
    const rknn_ext_value_info info = value.info();
    const rknn_ext_channel_scales channels = {sizeof(channels), axis, scales.data()};
    check(rknn_ext_graph_add_constant(get(), &info, &data, scales.empty() ? nullptr : &channels));
    return name;
  }
  // `result` is the first of the node's results.
  std::string add(std::string result, const Node& node,
                  const std::vector<std::string>& more_results = {}) const;
  void output(const std::string& name) const {
    check(rknn_ext_graph_add_output(get(), name.c_str()));
  }

  Model finish() const {
    return Model(detail::produce<rknn_ext_model>(rknn_ext_graph_finish, get()));
  }
};

// As in Graph::Node("Conv", {x, weights}).integers("strides", {2, 2}).then("Relu").
class Graph::Node {
 public:
  Node(std::string op, std::vector<std::string> inputs)
      : op_(std::move(op)), inputs_(std::move(inputs)) {}

  Node& integers(std::string name, std::vector<int64_t> values) {
    return with({Kind::kIntegers, std::move(name), std::move(values), {}, {}, {}});
  }
  Node& reals(std::string name, std::vector<float> values) {
    return with({Kind::kReals, std::move(name), {}, std::move(values), {}, {}});
  }
  Node& text(std::string name, std::string value) {
    return with({Kind::kText, std::move(name), {}, {}, std::move(value), {}});
  }
  Node& graph(std::string name, const Graph& value) {
    return with({Kind::kGraph, std::move(name), {}, {}, {}, value});
  }
  Node& then(std::string activation) {
    activation_ = std::move(activation);
    return *this;
  }
  // How its first result is stored, and for a custom operator its shape.
  Node& gives(Value result) {
    result_ = std::move(result);
    return *this;
  }

 private:
  friend class Graph;

  enum class Kind : uint8_t { kIntegers, kReals, kText, kGraph };

  struct Attribute {
    Kind kind;
    std::string name;
    std::vector<int64_t> integers;
    std::vector<float> reals;
    std::string text;
    detail::Object<rknn_ext_graph> graph;

    rknn_ext_attribute get() const {
      // An empty list or text is a value too, so its pointer is not null.
      static const int64_t no_integer = 0;
      static const float no_real = 0;
      rknn_ext_attribute described{};
      described.name = name.c_str();
      described.count = detail::count(integers) + detail::count(reals);
      if (kind == Kind::kIntegers) {
        described.integers = integers.empty() ? &no_integer : integers.data();
      } else if (kind == Kind::kReals) {
        described.reals = reals.empty() ? &no_real : reals.data();
      } else if (kind == Kind::kText) {
        described.text = text.c_str();
      }
      described.graph = graph.get();
      return described;
    }
  };

  Node& with(Attribute attribute) {
    attributes_.push_back(std::move(attribute));
    return *this;
  }

  std::string op_;
  std::vector<std::string> inputs_;
  std::vector<Attribute> attributes_;
  std::string activation_;
  Value result_;
};

inline std::string Graph::add(std::string result, const Node& node,
                              const std::vector<std::string>& more_results) const {
  const auto c_text = [](const std::string& text) { return text.c_str(); };
  std::vector<const char*> inputs(node.inputs_.size());
  std::transform(node.inputs_.begin(), node.inputs_.end(), inputs.begin(), c_text);
  std::vector<const char*> outputs(1 + more_results.size(), result.c_str());
  std::transform(more_results.begin(), more_results.end(), outputs.begin() + 1, c_text);
  std::vector<rknn_ext_attribute> attributes(node.attributes_.size());
  std::transform(node.attributes_.begin(), node.attributes_.end(), attributes.begin(),
                 [](const Node::Attribute& attribute) { return attribute.get(); });
  const rknn_ext_value_info stored = node.result_.info();

  auto described = defaults<rknn_ext_node>();
  described.op = node.op_.c_str();
  described.inputs = inputs.data();
  described.n_inputs = detail::count(inputs);
  described.outputs = outputs.data();
  described.n_outputs = detail::count(outputs);
  described.attributes = attributes.data();
  described.n_attributes = detail::count(attributes);
  described.activation = detail::or_null(node.activation_);
  described.result = &stored;
  check(rknn_ext_graph_add_node(get(), &described));
  return result;
}

}  // namespace rknn

#endif  // RKNN_HPP
