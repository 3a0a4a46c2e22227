/*
 * What Outcrop adds to the RKNN C API. docs/extension.md is the guide; rknn.hpp wraps it for C++.
 *
 *   model  ->  compilation  ->  instance  ->  run
 *   a file,    planned for      an rknn_context,     on bound tensors: at once, or
 *   or a graph some devices     with its own memory  behind events, or in a pipeline
 *
 * An instance is an ordinary rknn_context. So every call of rknn_api.h takes one, and every call
 * here takes a context from rknn_init.
 *
 * Errors.   A function returns RKNN_SUCC or a negative code, and logs one line with the cause.
 * Structs.  Zero one, and set `struct_size` to its sizeof. A zero field means the default.
 * Handles.  rknn_ext_release ends a handle, and rknn_destroy an instance. An object lives as long
 *           as others need it, so they may go in any order, but a pipeline before its instances.
 *           A stale handle is an error.
 * Threads.  Any thread may make any call. Calls on one instance take turns.
 * Shapes.   Always in the model's own order, NCHW for a picture, whatever the layout in memory.
 * Text.     Text that a call gives lasts as long as the handle that it describes.
 */
#ifndef RKNN_EXT_H
#define RKNN_EXT_H

#include <stddef.h>
#include <stdint.h>

#include "rknn_api.h"
#include "rknn_custom_op.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The run was cancelled. */
#define RKNN_EXT_ERR_CANCELLED (-101)
/* The wait ended before the work did. It is not logged: wait again. */
#define RKNN_EXT_ERR_PENDING (-102)
/* An output does not fit its tensor. rknn_ext_instance_port tells the shape and size it needs. */
#define RKNN_EXT_ERR_TOO_SMALL (-103)
/* A list has no such entry, so a loop over it is done. It is not logged. */
#define RKNN_EXT_ERR_END (-104)

/* For a wait without a limit. */
#define RKNN_EXT_FOREVER (-1)

typedef struct rknn_ext_model_object* rknn_ext_model;
typedef struct rknn_ext_graph_object* rknn_ext_graph;
typedef struct rknn_ext_compilation_object* rknn_ext_compilation;
typedef struct rknn_ext_tensor_object* rknn_ext_tensor;
typedef struct rknn_ext_event_object* rknn_ext_event;
typedef struct rknn_ext_pipeline_object* rknn_ext_pipeline;
typedef struct rknn_ext_pool_object* rknn_ext_pool;

/* Ends a handle of any of these kinds. NULL is no error. */
int rknn_ext_release(void* handle);

/* Why this thread's last failed call failed, also one of the other headers. Never NULL. */
const char* rknn_ext_last_error(void);

/* ---- Devices ---- */

typedef enum rknn_ext_device_type {
  RKNN_EXT_DEVICE_ANY = 0,
  RKNN_EXT_DEVICE_CPU = 1,
  RKNN_EXT_DEVICE_GPU = 2,
  RKNN_EXT_DEVICE_NPU = 3
} rknn_ext_device_type;

#define RKNN_EXT_CAN_RUN_GRAPHS 0x01u /* ONNX files and graphs too, and not only .rknn files. */
#define RKNN_EXT_CAN_INT8 0x02u       /* It computes quantised layers in integers. */
#define RKNN_EXT_CAN_FLOAT16 0x04u    /* It keeps tensors as float16. */
#define RKNN_EXT_CAN_FLOAT32 0x08u    /* It keeps tensors as float32. */
#define RKNN_EXT_CAN_USE_QUEUE 0x10u  /* It works in the caller's OpenCL queue. */
#define RKNN_EXT_CAN_ONLY_MIMIC 0x20u /* It is software that stands in for its type, and slow. */

typedef struct rknn_ext_device_info {
  uint32_t struct_size;
  char name[32]; /* "npu", "emulator", "opencl" or "simulator" */
  rknn_ext_device_type type;
  uint32_t abilities;
  uint32_t cores;
  char version[128]; /* Of its driver, or of Outcrop. */
  char description[128];
} rknn_ext_device_info;

typedef enum rknn_ext_preference {
  RKNN_EXT_PREFER_DEFAULT = 0,    /* As rknn_init. */
  RKNN_EXT_PREFER_LATENCY = 1,    /* A run takes all cores. */
  RKNN_EXT_PREFER_THROUGHPUT = 2, /* A run takes any one core, and instances run side by side. */
  RKNN_EXT_PREFER_LOW_POWER = 3   /* One CPU thread, and the NPU's first core: the others sleep. */
} rknn_ext_preference;

/* Which devices to list. */
typedef struct rknn_ext_device_filter {
  uint32_t struct_size;
  rknn_ext_device_type type;
  uint32_t abilities; /* It has all of these. */
  rknn_ext_preference preference;
} rknn_ext_device_filter;

/* The devices of this machine, the best for the preference first. `filter` may be NULL. */
int rknn_ext_get_device(const rknn_ext_device_filter* filter, uint32_t index,
                        rknn_ext_device_info* info);

typedef struct rknn_ext_soc_info {
  uint32_t struct_size;
  const char* name;
  const char* npu_design; /* SoCs with one design take the same files. Empty if it is unknown. */
  uint32_t npu_cores;
  uint32_t has_general_flow; /* Otherwise it has no rknn_inputs_set. */
} rknn_ext_soc_info;

/* The SoCs that Outcrop knows. */
int rknn_ext_get_soc(uint32_t index, rknn_ext_soc_info* info);

/* ---- Bytes, and what they hold ---- */

typedef enum rknn_ext_bytes_kind {
  RKNN_EXT_BYTES_MEMORY = 0,
  RKNN_EXT_BYTES_PATH = 1,
  RKNN_EXT_BYTES_FD = 2,       /* A file, a memfd or a dma-buf. It stays the caller's to close. */
  RKNN_EXT_BYTES_CL_BUFFER = 3 /* A cl_mem, for a tensor. */
} rknn_ext_bytes_kind;

typedef struct rknn_ext_bytes {
  uint32_t struct_size;
  rknn_ext_bytes_kind kind;
  const void* data; /* The memory, the path or the cl_mem. */
  int32_t fd;
  uint64_t offset; /* Within a path or descriptor. */
  uint64_t size;   /* For a path or descriptor, 0 means up to its end, or the tensor's. */
} rknn_ext_bytes;

typedef enum rknn_ext_direction { RKNN_EXT_INPUT = 0, RKNN_EXT_OUTPUT = 1 } rknn_ext_direction;

typedef enum rknn_ext_layout {
  RKNN_EXT_LAYOUT_DENSE = 0, /* Row-major in the order of `dims`. */
  RKNN_EXT_LAYOUT_NHWC = 1,  /* A 4-D tensor with its channels last, and rows `w_stride` apart. */
  RKNN_EXT_LAYOUT_DEVICE = 2 /* As a device likes it. rknn_ext_tensor_copy reads and writes it. */
} rknn_ext_layout;

/* An axis whose size is chosen later. */
#define RKNN_EXT_FREE (-1)

/* Describes an input or output, a value of a graph, or a tensor. */
typedef struct rknn_ext_value_info {
  uint32_t struct_size;
  const char* name;
  rknn_tensor_type type;
  uint32_t n_dims;
  int64_t dims[RKNN_MAX_DIMS];
  const char* symbols[RKNN_MAX_DIMS]; /* The names of free axes. Each may be NULL. */
  /* real = (stored - zero_point) * scale. A scale of 0 means that it is not quantised. */
  float scale;
  int32_t zero_point;
  rknn_ext_layout layout; /* Of a tensor. */
  uint32_t w_stride;      /* In pixels. 0 means the width. */
  uint64_t size;          /* Out: its bytes, or 0 while an axis is free. */
} rknn_ext_value_info;

/* ---- Models ---- */

/* Fills `target` with the bytes at `offset` of an ONNX model's external file. Returns 0. */
typedef int (*rknn_ext_weight_reader)(void* user, const char* location, uint64_t offset,
                                      uint64_t size, void* target);

typedef struct rknn_ext_open_options {
  uint32_t struct_size;
  rknn_ext_weight_reader read_weights; /* In place of the files beside the model. */
  void* user;
} rknn_ext_open_options;

/* Opens a .rknn file, an ONNX file, the result of rknn_ext_compilation_save or, by its path, a GGUF
 * file. It checks the structure, and needs neither `source` nor `options` afterwards. `options` may
 * be NULL. */
int rknn_ext_model_open(const rknn_ext_bytes* source, const rknn_ext_open_options* options,
                        rknn_ext_model* model);

typedef struct rknn_ext_model_info {
  uint32_t struct_size;
  const char* format; /* "rknn", "onnx" or "processor" */
  const char* soc;
  uint32_t n_inputs;
  uint32_t n_outputs;
} rknn_ext_model_info;

int rknn_ext_model_describe(rknn_ext_model model, rknn_ext_model_info* info);

/* An input or output as the model declares it, perhaps with free axes. */
int rknn_ext_model_port(rknn_ext_model model, rknn_ext_direction direction, uint32_t index,
                        rknn_ext_value_info* info);

typedef struct rknn_ext_node_info {
  uint32_t struct_size;
  const char* name;
  const char* op;
  const char* device; /* NULL if none can run it. */
  const char* reason; /* Why the devices that come before that one do not. Empty if none does. */
} rknn_ext_node_info;

/* `node` lasts until it returns. */
typedef void (*rknn_ext_node_visitor)(void* user, const rknn_ext_node_info* node);

/* Tells whether a device can run all of a model, and each node, without compiling it. `visit` may
 * be NULL. A model with free axes beyond its batch cannot be asked: compile it instead. */
int rknn_ext_model_check(rknn_ext_model model, const char* device, rknn_ext_node_visitor visit,
                         void* user, int* is_supported);

/* What a processor works on. A 4-D one is NHWC, and any other dense. */
typedef struct rknn_ext_view {
  uint32_t n_dims;
  const int64_t* dims;
  void* data;
} rknn_ext_view;

/* A model whose work is the program's own code, such as a step between two networks. Callbacks
 * return 0, or a code for the call to fail with. */
typedef struct rknn_ext_processor {
  uint32_t struct_size;
  /* A free axis of an output takes the size of the input's axis with the same symbol. */
  const rknn_ext_value_info* const* inputs;
  uint32_t n_inputs;
  const rknn_ext_value_info* const* outputs;
  uint32_t n_outputs;
  void* user;
  /* Required. `state` is that of one instance: the result of `create`, or else `user`. */
  int (*run)(void* state, const rknn_ext_view* inputs, const rknn_ext_view* outputs);
  int (*create)(void* user, void** state);
  int (*reset)(void* state);
  void (*destroy)(void* state); /* For each result of `create`. */
  void (*release)(void* user);  /* When nothing needs the model any more. Not after an error. */
} rknn_ext_processor;

int rknn_ext_model_from_processor(const rknn_ext_processor* processor, rknn_ext_model* model);

/* ---- Graphs built in code ----
 *
 * Values have names, and operators are ONNX's of opset 21. Nodes always work on real values: a
 * quantised input, constant or result says how they are stored. */

int rknn_ext_graph_create(rknn_ext_graph* graph);

int rknn_ext_graph_add_input(rknn_ext_graph graph, const rknn_ext_value_info* info);

/* One scale for each slice of a constant along an axis, with zero points of 0. */
typedef struct rknn_ext_channel_scales {
  uint32_t struct_size;
  uint32_t axis;
  const float* scales;
} rknn_ext_channel_scales;

/* Memory is copied. A descriptor or path is mapped, and must keep its contents. `scales` may be
 * NULL. */
int rknn_ext_graph_add_constant(rknn_ext_graph graph, const rknn_ext_value_info* info,
                                const rknn_ext_bytes* data, const rknn_ext_channel_scales* scales);

/* One of `integers`, `reals`, `text` and `graph` is set. A graph is copied as it is now. */
typedef struct rknn_ext_attribute {
  const char* name;
  uint32_t count;
  const int64_t* integers;
  const float* reals;
  const char* text;
  rknn_ext_graph graph;
} rknn_ext_attribute;

/* IF is the operator "If", with the graphs "then_branch" and "else_branch". WHILE is "Loop": it
 * takes a largest count or "", a first condition, and its variables. Its graph "body" takes the
 * count, the condition and the variables, and gives the next condition and variables. All three
 * may read the values of the graphs around them. */
typedef struct rknn_ext_node {
  uint32_t struct_size;
  const char* op;
  const char* name; /* NULL means that of its first result. */
  const char* const* inputs;
  uint32_t n_inputs;
  const char* const* outputs;
  uint32_t n_outputs;
  const rknn_ext_attribute* attributes;
  uint32_t n_attributes;
  /* For the first result: NULL, "Relu6", or an operator of one operand such as "Relu". */
  const char* activation;
  /* How the first result is stored behind that: its `type`, `scale` and `zero_point`. With
   * `n_dims`, also the shape of a custom operator's result. May be NULL. */
  const rknn_ext_value_info* result;
} rknn_ext_node;

int rknn_ext_graph_add_node(rknn_ext_graph graph, const rknn_ext_node* node);

int rknn_ext_graph_add_output(rknn_ext_graph graph, const char* name);

/* Makes a model of the graph as it is now. An error names the node. */
int rknn_ext_graph_finish(rknn_ext_graph graph, rknn_ext_model* model);

/* ---- Compilation ---- */

typedef enum rknn_ext_priority {
  RKNN_EXT_PRIORITY_HIGH = 0,
  RKNN_EXT_PRIORITY_MEDIUM = 1,
  RKNN_EXT_PRIORITY_LOW = 2
} rknn_ext_priority;

typedef struct rknn_ext_compile_options {
  uint32_t struct_size;
  /* Names with commas between them. Each node goes to the first that can run it, and nothing runs
   * elsewhere. NULL means as rknn_init chooses, with the CPU for the rest. */
  const char* devices;
  uint32_t allows_cpu_fallback; /* The emulator takes what the named devices cannot. */
  uint32_t allows_float16;      /* A GPU may keep float32 tensors as float16. */
  rknn_ext_preference preference;
  rknn_ext_priority priority;
  int32_t timeout_ms; /* Then compiling fails with RKNN_ERR_TIMEOUT. 0 means no limit. */
  /* The shapes to compile for now, one for each input. Others follow when they are bound. */
  const rknn_ext_value_info* const* input_shapes;
  uint32_t n_input_shapes;
  /* A folder for compiled forms. One that is stale or damaged is made again. */
  const char* cache_folder;
  /* Names the model there, so that a new version replaces the old. NULL means by its contents. */
  const char* cache_token;
  /* The caller's cl_command_queue, for the device "opencl". */
  void* cl_command_queue;
} rknn_ext_compile_options;

/* `options` may be NULL. */
int rknn_ext_compile(rknn_ext_model model, const rknn_ext_compile_options* options,
                     rknn_ext_compilation* compilation);

typedef struct rknn_ext_compilation_info {
  uint32_t struct_size;
  const char* devices; /* Those that were asked for or chosen, in their order. */
  const char* soc;
  uint32_t n_inputs;
  uint32_t n_outputs;
  uint32_t cpu_threads;
  uint32_t was_stored; /* Its packed weights came from the cache, or from a saved file. */
} rknn_ext_compilation_info;

int rknn_ext_compilation_describe(rknn_ext_compilation compilation,
                                  rknn_ext_compilation_info* info);

/* Where each node was placed, and why. */
int rknn_ext_compilation_placement(rknn_ext_compilation compilation, rknn_ext_node_visitor visit,
                                   void* user);

/* Writes one file with the model and its compiled form, for rknn_ext_model_open or rknn_init. Where
 * that form does not fit the CPU or the release, the model is compiled again. */
int rknn_ext_compilation_save(rknn_ext_compilation compilation, const char* path);

/* ---- Tensors ---- */

/* `memory` stays the caller's, and is used in place. If it is NULL, the tensor gets its own. */
int rknn_ext_tensor_create(const rknn_ext_value_info* info, const rknn_ext_bytes* memory,
                           rknn_ext_tensor* tensor);

/* An input or output of an instance: the one with this name or, if that is NULL, this index. */
typedef struct rknn_ext_port {
  rknn_context instance;
  rknn_ext_direction direction;
  const char* name;
  uint32_t index;
} rknn_ext_port;

/* In place of an rknn_tensor_type: the one that the port has. */
#define RKNN_EXT_OWN_TYPE (-1)

/* A tensor for the ports that it will be bound to, in the memory and layout that their devices work
 * in without a copy. Ask for RKNN_TENSOR_UINT8 where it will hold a picture. */
int rknn_ext_tensor_create_for(const rknn_ext_port* roles, uint32_t n_roles, int type,
                               rknn_ext_tensor* tensor);

int rknn_ext_tensor_describe(rknn_ext_tensor tensor, rknn_ext_value_info* info);

typedef enum rknn_ext_access { RKNN_EXT_READ = 1, RKNN_EXT_WRITE = 2 } rknn_ext_access;

/* Waits for a run that is using the tensor, syncs its cache, and gives its bytes until the unlock.
 * Readers may be several. A writer is alone, and may read too. A lock or a run that would conflict
 * with a lock fails. */
int rknn_ext_tensor_lock(rknn_ext_tensor tensor, rknn_ext_access access, void** data);
int rknn_ext_tensor_unlock(rknn_ext_tensor tensor);

/* Copies the real values between two tensors of one shape, of any types and layouts. */
int rknn_ext_tensor_copy(rknn_ext_tensor target, rknn_ext_tensor source);

typedef enum rknn_ext_pixel_format {
  RKNN_EXT_PIXELS_RGB = 0,
  RKNN_EXT_PIXELS_BGR = 1,
  RKNN_EXT_PIXELS_NV12 = 2, /* Both YUV formats are BT.601 with limited range. */
  RKNN_EXT_PIXELS_YUYV = 3,
  RKNN_EXT_PIXELS_GREY = 4
} rknn_ext_pixel_format;

typedef struct rknn_ext_image {
  uint32_t struct_size;
  rknn_ext_pixel_format format;
  const void* data;
  uint64_t size;
  uint32_t width;
  uint32_t height;
  uint32_t row_bytes;     /* 0 means no padding. */
  uint64_t chroma_offset; /* Of NV12's second plane. 0 means right behind the first. */

  /* How it goes into the tensor. Scaling is bilinear. */
  uint32_t sample;      /* Its place in the batch. */
  uint32_t wants_bgr;   /* Otherwise RGB. A tensor of one channel gets grey. */
  uint32_t letterboxes; /* It keeps its proportions, in the middle. Otherwise it is stretched. */
  uint8_t border;       /* The pixel value around it. */
  /* (pixel - mean) / std, in the tensor's order of channels. A std of 0 means 1. Leave both 0 for a
   * model that has them built in, as .rknn files do. */
  float mean[3];
  float std[3];
} rknn_ext_image;

/* Where a picture lies in a tensor, in its pixels. */
typedef struct rknn_ext_rectangle {
  int32_t left;
  int32_t top;
  int32_t width;
  int32_t height;
} rknn_ext_rectangle;

/* Fills a 4-D tensor of 1 or 3 channels. `placed` may be NULL. */
int rknn_ext_tensor_write_image(rknn_ext_tensor tensor, const rknn_ext_image* image,
                                rknn_ext_rectangle* placed);

/* Interleaved PCM. */
typedef struct rknn_ext_audio {
  uint32_t struct_size;
  rknn_tensor_type type; /* INT16, INT32, UINT8 or FLOAT32 */
  const void* data;
  uint64_t frames;
  uint32_t channels; /* They are mixed to one. */
  uint32_t rate;
  uint32_t target_rate; /* 0 means the same. */
} rknn_ext_audio;

/* Fills a tensor with samples from -1 to 1, and the rest of it with silence. */
int rknn_ext_tensor_write_audio(rknn_ext_tensor tensor, const rknn_ext_audio* audio);

/* ---- Events ---- */

/* An event that ends when a sync_file signals, or any descriptor becomes readable. `fd` stays the
 * caller's. */
int rknn_ext_event_from_fd(int fd, rknn_ext_event* event);

/* A new descriptor that becomes readable when the event ends, for poll. The caller closes it. It is
 * a sync_file if the event came from one, and otherwise an eventfd. */
int rknn_ext_event_to_fd(rknn_ext_event event, int* fd);

/* The result of the event's work, or RKNN_EXT_ERR_PENDING. Many threads may wait. */
int rknn_ext_event_wait(rknn_ext_event event, int32_t timeout_ms);

/* Asks a run to stop, which it does between two layers or jobs. Wait for the event to know. */
int rknn_ext_event_cancel(rknn_ext_event event);

/* ---- Instances ---- */

int rknn_ext_instance_create(rknn_ext_compilation compilation, rknn_context* instance);

/* A new handle of what a context runs, also one from rknn_init. */
int rknn_ext_instance_compilation(rknn_context instance, rknn_ext_compilation* compilation);

/* An input or output for the shapes that are bound now. With a tensor bound, `size` is what that
 * needs. */
int rknn_ext_instance_port(const rknn_ext_port* port, rknn_ext_value_info* info);

/* Binds a tensor for all later runs, or unbinds it if `tensor` is NULL. The inputs' shapes choose
 * the model's. An output's tensor only needs room: it is written in the shape that the run gives.
 *
 * A tensor holds the values before a model's own mean and std, unless it has the port's integer
 * type and no scale: then it holds what the network stores. */
int rknn_ext_bind(const rknn_ext_port* port, rknn_ext_tensor tensor);

/* From now on each run's output of this name is the next run's input of that name. It starts from
 * the tensor that is bound to the input, or from zeros. A state that grows has room for `capacity`
 * bytes before it moves. */
int rknn_ext_keep_state(rknn_context instance, const char* output, const char* input,
                        uint64_t capacity);

/* Starts all states again, a processor's too. */
int rknn_ext_reset(rknn_context instance);

typedef struct rknn_ext_run_options {
  uint32_t struct_size;
  uint32_t repeats; /* A burst of this many runs. 0 means 1. */
  /* From the call to the end of the last run, waits included. 0 means no limit. */
  int32_t timeout_ms;
  /* For each WHILE. 0 means 6,000, and the most is 60,000. */
  int32_t loop_timeout_ms;
  /* The run starts when all of these have ended, and fails if one has. */
  const rknn_ext_event* after;
  uint32_t n_after;
} rknn_ext_run_options;

/* If `done` is NULL, returns when the run has ended. Otherwise queues it, and gives its event. The
 * instance's other calls then wait for the queue. `options` may be NULL. */
int rknn_ext_run(rknn_context instance, const rknn_ext_run_options* options, rknn_ext_event* done);

/* Of the last run, or of all in the last burst. */
typedef struct rknn_ext_timing {
  uint32_t struct_size;
  uint64_t device_ns;    /* In the network's nodes, on whichever devices. */
  uint64_t host_ns;      /* In the runtime around them. */
  uint64_t copied_bytes; /* Of bound memory that no device could work in as it is. */
} rknn_ext_timing;

int rknn_ext_get_timing(rknn_context instance, rknn_ext_timing* timing);

/* ---- Pipelines ---- */

typedef struct rknn_ext_link {
  rknn_ext_port from; /* An output. */
  rknn_ext_port to;   /* An input of a later stage. */
} rknn_ext_link;

/* Joins instances, which must outlive it and run in this order. Each link is one tensor that both
 * sides work in: the one that is bound to its output, or else a new one. Bind the other ports on
 * the instances. */
int rknn_ext_pipeline_create(const rknn_context* stages, uint32_t n_stages,
                             const rknn_ext_link* links, uint32_t n_links,
                             rknn_ext_pipeline* pipeline);

/* As rknn_ext_run and rknn_ext_reset. */
int rknn_ext_pipeline_run(rknn_ext_pipeline pipeline, const rknn_ext_run_options* options,
                          rknn_ext_event* done);
int rknn_ext_pipeline_reset(rknn_ext_pipeline pipeline);

/* ---- Pools: one model on all cores ---- */

/* Makes `size` duplicates of a context, which share its weights. 0 means one for each core of the
 * NPU, or for each thread that the context has if the CPU runs the model. */
int rknn_ext_pool_create(rknn_context context, uint32_t size, rknn_ext_pool* pool);

int rknn_ext_pool_size(rknn_ext_pool pool, uint32_t* size);

/* Waits until a context is free, copies the inputs, and starts the run. The outputs are all
 * preallocated: their buffers, but not their structs, must last until the frame is received.
 * `frame_id` counts from 1, and may be NULL. */
int rknn_ext_pool_submit(rknn_ext_pool pool, const rknn_input* inputs, uint32_t n_inputs,
                         const rknn_output* outputs, uint32_t n_outputs, uint64_t* frame_id);

/* Waits for the frame in `*frame_id` or, if that is 0, for the oldest one, whose number it stores.
 * Returns that frame's result, RKNN_EXT_ERR_PENDING, or RKNN_EXT_ERR_END if none is left. */
int rknn_ext_pool_receive(rknn_ext_pool pool, uint64_t* frame_id, int32_t timeout_ms);

/* ---- Custom operators ---- */

/* Registers the operator of a plug-in, or those of all librkcst_*.so in a folder. */
int rknn_ext_load_custom_ops(rknn_context context, const char* path);

/* From a GPU operator's callback: a cl_mem with one of its tensors. It is the tensor's own dma-buf
 * where the platform can import one. Otherwise the runtime copies before and after `compute`. It
 * stays the runtime's, and is the same in every run. */
int rknn_ext_custom_op_cl_buffer(rknn_custom_op_context* op_ctx,
                                 const rknn_custom_op_tensor* tensor, void** cl_buffer);

/* ---- Tracing ---- */

#define RKNN_EXT_TRACE_LOAD 0x1u
#define RKNN_EXT_TRACE_COMPILE 0x2u
#define RKNN_EXT_TRACE_RUN 0x4u
#define RKNN_EXT_TRACE_ALL 0x7u

/* Records what the process does in these phases, down to each node, in a JSON file that Perfetto
 * opens. If `path` is NULL it goes to the log. Phases of 0 end the trace. */
int rknn_ext_trace(uint32_t phases, const char* path);

#ifdef __cplusplus
}
#endif

#endif /* RKNN_EXT_H */
