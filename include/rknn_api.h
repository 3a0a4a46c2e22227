/*
 * The RKNN C API: load a .rknn model, describe it, feed it and run it.
 *
 * There are two ways to move data. Use one of them for each context.
 *
 *   General flow    rknn_inputs_set, rknn_run, rknn_outputs_get, rknn_outputs_release.
 *                   The runtime copies and converts.
 *   Zero-copy flow  rknn_create_mem and rknn_set_io_mem once, then rknn_run for each frame.
 *                   The only flow of RV1103, RV1106, RV1103B, RV1106B and RK2118.
 *
 * Errors.  A function returns RKNN_SUCC or a negative RKNN_ERR_ code, and logs one line that names
 *          the cause. The context stays usable. A call that the model's SoC lacks is refused on
 *          the emulator too; docs/api.md lists those.
 * Threads. Separate contexts run in parallel. Calls on one context take turns, but the inputs and
 *          outputs of two threads would mix: give each thread a context of its own. Any thread
 *          may destroy a context, even one that is running. See docs/threads.md.
 *
 * Names, values and layouts are those of version 2.5.0 of Rockchip's API, misspellings included.
 */
#ifndef _RKNN_API_H
#define _RKNN_API_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Flags of rknn_init. Unknown bits are ignored. ---- */

/* The context's priority among those that wait for the NPU. High is the default. */
#define RKNN_FLAG_PRIOR_HIGH 0x00000000
#define RKNN_FLAG_PRIOR_MEDIUM 0x00000001
#define RKNN_FLAG_PRIOR_LOW 0x00000002
/* rknn_outputs_get returns the frame before the latest, without waiting for the latest. */
#define RKNN_FLAG_ASYNC_MASK 0x00000004
/* Time each layer, for RKNN_QUERY_PERF_DETAIL. */
#define RKNN_FLAG_COLLECT_PERF_MASK 0x00000008
/* The caller supplies the weight, internal, input and output memory. */
#define RKNN_FLAG_MEM_ALLOC_OUTSIDE 0x00000010
/* Use the weights of rknn_init_extend.ctx. */
#define RKNN_FLAG_SHARE_WEIGHT_MEM 0x00000020
/* rknn_run waits for the fence in rknn_run_extend.fence_fd. */
#define RKNN_FLAG_FENCE_IN_OUTSIDE 0x00000040
/* rknn_run returns a fence in rknn_run_extend.fence_fd. */
#define RKNN_FLAG_FENCE_OUT_OUTSIDE 0x00000080
/* The context answers RKNN_QUERY_MEM_SIZE and cannot run. */
#define RKNN_FLAG_COLLECT_MODEL_INFO_ONLY 0x00000100
/* The caller supplies the internal memory alone. */
#define RKNN_FLAG_INTERNAL_ALLOC_OUTSIDE 0x00000200
/* A hint: prefer the GPU to the CPU for operators that the NPU lacks. */
#define RKNN_FLAG_EXECUTE_FALLBACK_PRIOR_DEVICE_GPU 0x00000400
/* A hint: keep internal memory in on-chip SRAM, as far as some is free. */
#define RKNN_FLAG_ENABLE_SRAM 0x00000800
/* A hint: share that SRAM with other contexts. */
#define RKNN_FLAG_SHARE_SRAM 0x00001000
/* Leave the priority of the process alone. */
#define RKNN_FLAG_DISABLE_PROC_HIGH_PRIORITY 0x00002000
/* rknn_run does not flush bound inputs: the caller calls rknn_mem_sync after writing them. */
#define RKNN_FLAG_DISABLE_FLUSH_INPUT_MEM_CACHE 0x00004000
/* rknn_run does not invalidate bound outputs: the caller calls rknn_mem_sync before reading. */
#define RKNN_FLAG_DISABLE_FLUSH_OUTPUT_MEM_CACHE 0x00008000
/* The model lies in memory from rknn_create_mem, is used in place, and outlives the context. */
#define RKNN_FLAG_MODEL_BUFFER_ZERO_COPY 0x00010000

/* A flag of rknn_create_mem2, despite its number: the context argument is ignored. */
#define RKNN_MEM_FLAG_ALLOC_NO_CONTEXT 0x00020000

/* ---- Results ---- */

#define RKNN_SUCC 0
/* Whatever has no better code, such as an unknown operator or a call that the SoC lacks. */
#define RKNN_ERR_FAIL -1
/* A run did not end in time. */
#define RKNN_ERR_TIMEOUT -2
/* The NPU cannot be opened. */
#define RKNN_ERR_DEVICE_UNAVAILABLE -3
/* Host or device memory ran out. */
#define RKNN_ERR_MALLOC_FAIL -4
/* A bad argument: a NULL pointer, an index out of range, a buffer too small. */
#define RKNN_ERR_PARAM_INVALID -5
/* The file is no usable model. */
#define RKNN_ERR_MODEL_INVALID -6
/* The handle is no live context, or the pointer to it is NULL. */
#define RKNN_ERR_CTX_INVALID -7
/* Never returned: a bad rknn_input or rknn_output gives RKNN_ERR_PARAM_INVALID. */
#define RKNN_ERR_INPUT_INVALID -8
#define RKNN_ERR_OUTPUT_INVALID -9
/* The kernel driver's version does not fit. */
#define RKNN_ERR_DEVICE_UNMATCH -10
/* Never returned for these SoCs. */
#define RKNN_ERR_INCOMPATILE_PRE_COMPILE_MODEL -11
#define RKNN_ERR_INCOMPATILE_OPTIMIZATION_LEVEL_VERSION -12
/* The model was compiled for another SoC, or the SoC has no cores to choose among. */
#define RKNN_ERR_TARGET_PLATFORM_UNMATCH -13
/* The model is encrypted, and no well-formed key envelope was given. */
#define RKNN_ERR_KEY_INVALID -14
/* The model is encrypted. Only Rockchip holds the private key, so Outcrop cannot open it. */
#define RKNN_ERR_DECRYPT_FAILED -15
/* The encrypted model is bound to other SoCs. */
#define RKNN_ERR_SOC_BIND_FAILED -16

/* ---- Limits ---- */

#define RKNN_MAX_DIMS 16
#define RKNN_MAX_NUM_CHANNEL 15 /* Sizes nothing in this API. */
#define RKNN_MAX_NAME_LEN 256   /* With the terminating NUL. */
#define RKNN_MAX_DYNAMIC_SHAPE_NUM 512

/* A handle from rknn_init. 0 is never valid, and a destroyed handle stays invalid. */
#ifdef __arm__
typedef uint32_t rknn_context;
#else
typedef uint64_t rknn_context;
#endif

/* What to ask rknn_query, each with the struct that it fills. */
typedef enum _rknn_query_cmd {
  /* rknn_input_output_num. */
  RKNN_QUERY_IN_OUT_NUM = 0,
  /* rknn_tensor_attr, for the general flow. 4-D inputs are NHWC and 4-D outputs NCHW. */
  RKNN_QUERY_INPUT_ATTR = 1,
  RKNN_QUERY_OUTPUT_ATTR = 2,
  /* rknn_perf_detail. Needs RKNN_FLAG_COLLECT_PERF_MASK and a finished run. */
  RKNN_QUERY_PERF_DETAIL = 3,
  /* rknn_perf_run. */
  RKNN_QUERY_PERF_RUN = 4,
  /* rknn_sdk_version. */
  RKNN_QUERY_SDK_VERSION = 5,
  /* rknn_mem_size. */
  RKNN_QUERY_MEM_SIZE = 6,
  /* rknn_custom_string. */
  RKNN_QUERY_CUSTOM_STRING = 7,
  /* rknn_tensor_attr, in the layout that the NPU itself reads or writes. Two names for each. */
  RKNN_QUERY_NATIVE_INPUT_ATTR = 8,
  RKNN_QUERY_NATIVE_OUTPUT_ATTR = 9,
  RKNN_QUERY_NATIVE_NC1HWC2_INPUT_ATTR = 8,
  RKNN_QUERY_NATIVE_NC1HWC2_OUTPUT_ATTR = 9,
  /* rknn_tensor_attr, for zero-copy memory in NHWC order. */
  RKNN_QUERY_NATIVE_NHWC_INPUT_ATTR = 10,
  RKNN_QUERY_NATIVE_NHWC_OUTPUT_ATTR = 11,
  /* rknn_tensor_mem: the runtime's own copy of the model. Zero-copy-only SoCs alone have it. */
  RKNN_QUERY_DEVICE_MEM_INFO = 12,
  /* rknn_input_range. RKNN_ERR_MODEL_INVALID tells that the model has static shapes. */
  RKNN_QUERY_INPUT_DYNAMIC_RANGE = 13,
  /* rknn_tensor_attr, for the shapes that rknn_set_input_shapes selected. */
  RKNN_QUERY_CURRENT_INPUT_ATTR = 14,
  RKNN_QUERY_CURRENT_OUTPUT_ATTR = 15,
  RKNN_QUERY_CURRENT_NATIVE_INPUT_ATTR = 16,
  RKNN_QUERY_CURRENT_NATIVE_OUTPUT_ATTR = 17,
  RKNN_QUERY_CMD_MAX = 18
} rknn_query_cmd;

/* The type of a tensor's elements. */
typedef enum _rknn_tensor_type {
  RKNN_TENSOR_FLOAT32 = 0,
  RKNN_TENSOR_FLOAT16 = 1,
  RKNN_TENSOR_INT8 = 2,
  RKNN_TENSOR_UINT8 = 3,
  RKNN_TENSOR_INT16 = 4,
  RKNN_TENSOR_UINT16 = 5,
  RKNN_TENSOR_INT32 = 6,
  RKNN_TENSOR_UINT32 = 7,
  RKNN_TENSOR_INT64 = 8,
  RKNN_TENSOR_BOOL = 9,  /* One byte. */
  RKNN_TENSOR_INT4 = 10, /* Two in a byte, the even element in the low half. */
  RKNN_TENSOR_BFLOAT16 = 11,
  RKNN_TENSOR_TYPE_MAX = 12
} rknn_tensor_type;

/* The type's name, for printing. */
inline static const char* get_type_string(rknn_tensor_type type) {
  switch (type) {
    case RKNN_TENSOR_FLOAT32: return "FP32";
    case RKNN_TENSOR_FLOAT16: return "FP16";
    case RKNN_TENSOR_INT8: return "INT8";
    case RKNN_TENSOR_UINT8: return "UINT8";
    case RKNN_TENSOR_INT16: return "INT16";
    case RKNN_TENSOR_UINT16: return "UINT16";
    case RKNN_TENSOR_INT32: return "INT32";
    case RKNN_TENSOR_UINT32: return "UINT32";
    case RKNN_TENSOR_INT64: return "INT64";
    case RKNN_TENSOR_BOOL: return "BOOL";
    case RKNN_TENSOR_INT4: return "INT4";
    case RKNN_TENSOR_BFLOAT16: return "BF16";
    default: return "UNKNOW";
  }
}

/* How a stored element q stands for a real value. */
typedef enum _rknn_tensor_qnt_type {
  RKNN_TENSOR_QNT_NONE = 0,
  /* q / 2^fl. No known model of these SoCs uses it. */
  RKNN_TENSOR_QNT_DFP = 1,
  /* (q - zp) * scale. Float tensors report this too, with zp 0 and scale 1. */
  RKNN_TENSOR_QNT_AFFINE_ASYMMETRIC = 2,
  RKNN_TENSOR_QNT_MAX = 3
} rknn_tensor_qnt_type;

/* The quantisation's name, for printing. */
inline static const char* get_qnt_type_string(rknn_tensor_qnt_type type) {
  switch (type) {
    case RKNN_TENSOR_QNT_NONE: return "NONE";
    case RKNN_TENSOR_QNT_DFP: return "DFP";
    case RKNN_TENSOR_QNT_AFFINE_ASYMMETRIC: return "AFFINE";
    default: return "UNKNOW";
  }
}

/* The order of a tensor's elements in memory. */
typedef enum _rknn_tensor_format {
  /* One plane for each channel. */
  RKNN_TENSOR_NCHW = 0,
  /* The channels of a pixel side by side, as in a decoded picture. */
  RKNN_TENSOR_NHWC = 1,
  /* The NPU's own: (n, c, h, w) is at (((n * C1 + c / C2) * H + h) * W + w) * C2 + c % C2. */
  RKNN_TENSOR_NC1HWC2 = 2,
  /* A tensor that is not 4-D, in the order of the source model. */
  RKNN_TENSOR_UNDEFINED = 3,
  RKNN_TENSOR_FORMAT_MAX = 4
} rknn_tensor_format;

/* Which NPU cores run a context. RK3576 has two and RK3588 three. */
typedef enum _rknn_core_mask {
  /* Each run takes one idle core. The default. */
  RKNN_NPU_CORE_AUTO = 0,
  /* That core alone. */
  RKNN_NPU_CORE_0 = 1,
  RKNN_NPU_CORE_1 = 2,
  RKNN_NPU_CORE_2 = 4,
  /* Each layer is split among those cores. */
  RKNN_NPU_CORE_0_1 = 3,
  RKNN_NPU_CORE_0_1_2 = 7,
  RKNN_NPU_CORE_ALL = 0xffff,
  RKNN_NPU_CORE_UNDEFINED = 0x10000
} rknn_core_mask;

/* The layout's name, for printing. */
inline static const char* get_format_string(rknn_tensor_format fmt) {
  switch (fmt) {
    case RKNN_TENSOR_NCHW: return "NCHW";
    case RKNN_TENSOR_NHWC: return "NHWC";
    case RKNN_TENSOR_NC1HWC2: return "NC1HWC2";
    case RKNN_TENSOR_UNDEFINED: return "UNDEFINED";
    default: return "UNKNOW";
  }
}

typedef struct _rknn_input_output_num {
  uint32_t n_input;
  uint32_t n_output;
} rknn_input_output_num;

/* One input or output. Set `index` before the query, which fills the rest. */
typedef struct _rknn_tensor_attr {
  uint32_t index;               /* Inputs and outputs each count from 0. */
  uint32_t n_dims;              /* Entries of `dims` in use. The others are 0. */
  uint32_t dims[RKNN_MAX_DIMS]; /* In the order of `fmt`. dims[0] covers the whole batch. */
  char name[RKNN_MAX_NAME_LEN]; /* As in the source model. */
  uint32_t n_elems;             /* The product of `dims`. */
  uint32_t size;                /* Bytes of n_elems elements of `type`. */
  rknn_tensor_format fmt;
  rknn_tensor_type type; /* What the network computes in, as a rule: not the source model's. */
  rknn_tensor_qnt_type qnt_type;
  int8_t fl;                 /* For RKNN_TENSOR_QNT_DFP. */
  int32_t zp;                /* real = (q - zp) * scale. For an input, after mean and std. */
  float scale;               /* See `zp`. */
  uint32_t w_stride;         /* Pixels from one row of an NHWC input to the next. 0: the width. */
  uint32_t size_with_stride; /* Bytes with all padding: what to allocate for zero-copy. */
  uint8_t pass_through;      /* For rknn_set_io_mem, as in rknn_input. */
  uint32_t h_stride;         /* For rknn_set_io_mem: rows from sample to sample. 0: the height. */
} rknn_tensor_attr;

/* The shapes that one input of a dynamic model can take. Set `index` before the query. */
typedef struct _rknn_input_range {
  uint32_t index;
  uint32_t shape_number; /* Rows of `dyn_range` in use. Row k of every input forms set k. */
  rknn_tensor_format fmt;
  char name[RKNN_MAX_NAME_LEN];
  uint32_t dyn_range[RKNN_MAX_DYNAMIC_SHAPE_NUM][RKNN_MAX_DIMS];
  uint32_t n_dims;
} rknn_input_range;

/* The time of each layer in the last run, as a table in text. */
typedef struct _rknn_perf_detail {
  char* perf_data; /* The runtime's. Valid until the next such query or rknn_destroy. */
  uint64_t data_len;
} rknn_perf_detail;

typedef struct _rknn_perf_run {
  int64_t run_duration; /* Microseconds of the last rknn_run. */
} rknn_perf_run;

typedef struct _rknn_sdk_version {
  char api_version[256]; /* Starts with three numbers: the version of this API. */
  char drv_version[256]; /* Starts with three numbers: 0.0.0 where no driver is used. */
} rknn_sdk_version;

/* Bytes of NPU memory. */
typedef struct _rknn_mem_size {
  uint32_t total_weight_size;        /* What rknn_set_weight_mem needs. */
  uint32_t total_internal_size;      /* What rknn_set_internal_mem needs. */
  uint64_t total_dma_allocated_size; /* All device memory of the context. */
  uint32_t total_sram_size;          /* The system's SRAM for the NPU, or 0. */
  uint32_t free_sram_size;
  uint32_t reserved[10];
} rknn_mem_size;

typedef struct _rknn_custom_string {
  char string[1024]; /* The text given when the model was converted, or empty. */
} rknn_custom_string;

/* Where an rknn_tensor_mem came from. These are values, not bits. */
typedef enum _rknn_tensor_mem_flags {
  RKNN_TENSOR_MEMORY_FLAGS_ALLOC_INSIDE = 1,
  RKNN_TENSOR_MEMORY_FLAGS_FROM_FD = 2,
  RKNN_TENSOR_MEMORY_FLAGS_FROM_PHYS = 3,
  RKNN_TENSOR_MEMORY_FLAGS_UNKNOWN = 4
} rknn_tensor_mem_flags;

/* Bits for rknn_create_mem2, beside RKNN_MEM_FLAG_ALLOC_NO_CONTEXT. */
typedef enum _rknn_mem_alloc_flags {
  RKNN_FLAG_MEMORY_FLAGS_DEFAULT = 0, /* Cacheable. */
  RKNN_FLAG_MEMORY_CACHEABLE = 1,
  RKNN_FLAG_MEMORY_NON_CACHEABLE = 2, /* Needs no rknn_mem_sync, but is slow to read. */
  RKNN_FLAG_MEMORY_TRY_ALLOC_SRAM = 4 /* A hint: SRAM first, DRAM for the rest. */
} rknn_mem_alloc_flags;

typedef enum _rknn_mem_sync_mode {
  RKNN_MEMORY_SYNC_TO_DEVICE = 1,   /* After the CPU wrote. */
  RKNN_MEMORY_SYNC_FROM_DEVICE = 2, /* Before the CPU reads. */
  RKNN_MEMORY_SYNC_BIDIRECTIONAL = 3
} rknn_mem_sync_mode;

/* Memory that both the CPU and the NPU can reach. The data is at virt_addr + offset. */
typedef struct _rknn_tensor_memory {
  void* virt_addr;    /* The start of the buffer, for the CPU. */
  uint64_t phys_addr; /* The start of the buffer, for devices. */
  int32_t fd;         /* The buffer's descriptor, to hand to other devices and processes. */
  int32_t offset;     /* Bytes from the start of the buffer to the data. */
  uint32_t size;      /* Bytes of data, exactly as requested. */
  uint32_t flags;     /* An rknn_tensor_mem_flags. */
  void* priv_data;    /* The runtime's. */
} rknn_tensor_mem;

/* One input for rknn_inputs_set. */
typedef struct _rknn_input {
  uint32_t index;
  void* buf;     /* Read during the call only. */
  uint32_t size; /* Bytes in `buf`. More than needed is fine. */
  /* 0: `buf` holds dense data of `type` in `fmt`. The runtime applies the model's mean and std,
   *    quantises, and changes the layout. int8 data for an int8 input counts as quantised already.
   * 1: `buf` holds the native type, layout and w_stride, and goes to the network unchanged. */
  uint8_t pass_through;
  rknn_tensor_type type;  /* Mind that a zeroed struct says float32. */
  rknn_tensor_format fmt; /* NHWC or NCHW. Ignored unless the tensor is 4-D. */
} rknn_input;

/* One output for rknn_outputs_get. */
typedef struct _rknn_output {
  uint8_t want_float;  /* 1: dequantised float32. 0: the type of RKNN_QUERY_OUTPUT_ATTR. */
  uint8_t is_prealloc; /* 1: the caller sets `buf` and `size`. 0: the runtime does. */
  uint32_t index;      /* If all of several are 0, entry i is output i. */
  void* buf;
  uint32_t size;
} rknn_output;

/* The key envelope of an encrypted model. */
typedef struct _rknn_decrypt_key_mem {
  void* key_data;
  uint32_t key_size;
} rknn_decrypt_key_mem;

/* More arguments for rknn_init. A field is read only where its comment says so. */
typedef struct _rknn_init_extend {
  /* With RKNN_FLAG_SHARE_WEIGHT_MEM: the context that has the weights. */
  rknn_context ctx;
  /* With a path or RKNN_FLAG_MODEL_BUFFER_ZERO_COPY: where the model lies in a larger file or
   * buffer. A size of 0 means up to the end. */
  int32_t real_model_offset;
  uint32_t real_model_size;
  /* With RKNN_FLAG_MODEL_BUFFER_ZERO_COPY: `fd` and `flags` of the memory that holds the model. */
  int32_t model_buffer_fd;
  uint32_t model_buffer_flags;
  /* With an encrypted model. */
  rknn_decrypt_key_mem* user_key;
#ifdef __arm__
  uint8_t reserved[108];
#else
  uint8_t reserved[104];
#endif
} rknn_init_extend;

/* More arguments for rknn_run and rknn_wait. */
typedef struct _rknn_run_extend {
  uint64_t frame_id;  /* Out: the number of this run, from 1. */
  int32_t non_block;  /* 1: return once the run is queued. */
  int32_t timeout_ms; /* 0 or less: only each NPU job, fence and loop has a limit. */
  int32_t fence_fd;   /* A sync_file. Ignored without the RKNN_FLAG_FENCE_ flags. */
} rknn_run_extend;

typedef struct _rknn_output_extend {
  uint64_t frame_id; /* Out: the run that the outputs belong to. */
} rknn_output_extend;

/* Loads a model and stores a new handle in *context. With `size` > 0, `model` points at the file's
 * bytes, which may be freed after the call. With 0 it is a path. `flag` holds RKNN_FLAG_ bits, and
 * `extend` may be NULL. A model with an operator that could be a custom one loads; its runs fail
 * until that operator is registered. */
int rknn_init(rknn_context* context, void* model, uint32_t size, uint32_t flag,
              rknn_init_extend* extend);

/* Makes a second context that shares the weights of the first, for another thread. Either may be
 * destroyed first. */
int rknn_dup_context(rknn_context* context_in, rknn_context* context_out);

/* Frees the context, with any outputs that were not released, and ends the handle. */
int rknn_destroy(rknn_context context);

/* Fills `info`, the struct that rknn_query_cmd names for `cmd`. `size` is its size in bytes; the
 * shorter structs of older headers are accepted. */
int rknn_query(rknn_context context, rknn_query_cmd cmd, void* info, uint32_t size);

/* Copies and converts some or all inputs. An input keeps its data for any number of runs, and holds
 * zero bytes until it is set. If all of several indices are 0, entry i is input i. If one entry is
 * refused, no input changes. */
int rknn_inputs_set(rknn_context context, uint32_t n_inputs, rknn_input inputs[]);

/* Sets how many cores, 1 to 3, share the samples of a model that was compiled with a batch. */
int rknn_set_batch_core_num(rknn_context context, int core_num);

/* Chooses the cores for later runs. A single-core SoC gives RKNN_ERR_TARGET_PLATFORM_UNMATCH, and a
 * core that the SoC lacks RKNN_ERR_FAIL, after which the mask is RKNN_NPU_CORE_AUTO. */
int rknn_set_core_mask(rknn_context context, rknn_core_mask core_mask);

/* Runs one inference. It returns when that is done, unless `non_block` or RKNN_FLAG_ASYNC_MASK has
 * it queued. `extend` may be NULL. */
int rknn_run(rknn_context context, rknn_run_extend* extend);

/* Waits for the last run, and gives its result. After RKNN_ERR_TIMEOUT the run goes on. */
int rknn_wait(rknn_context context, rknn_run_extend* extend);

/* Delivers some or all results of the last run, dense, in the layout of RKNN_QUERY_OUTPUT_ATTR. It
 * may be called many times. A buffer that the runtime supplies keeps its contents, through later
 * runs too, until rknn_outputs_release or rknn_destroy. `extend` may be NULL. */
int rknn_outputs_get(rknn_context context, uint32_t n_outputs, rknn_output outputs[],
                     rknn_output_extend* extend);

/* Gives back the buffers that rknn_outputs_get supplied, and sets their `buf` to NULL. Preallocated
 * buffers, NULL ones and those released already are left alone. */
int rknn_outputs_release(rknn_context context, uint32_t n_outputs, rknn_output outputs[]);

/* Wraps physically contiguous memory, which stays the caller's. NULL on failure. */
rknn_tensor_mem* rknn_create_mem_from_phys(rknn_context ctx, uint64_t phys_addr, void* virt_addr,
                                           uint32_t size);

/* Wraps `size` bytes at `offset` in a dma-buf. `virt_addr` is the caller's mapping of the buffer's
 * start, or NULL. Descriptor and mapping stay the caller's. NULL on failure. */
rknn_tensor_mem* rknn_create_mem_from_fd(rknn_context ctx, int32_t fd, void* virt_addr,
                                         uint32_t size, int32_t offset);

/* Would wrap a block of Rockchip's media library. No SoC has it: always NULL. */
rknn_tensor_mem* rknn_create_mem_from_mb_blk(rknn_context ctx, void* mb_blk, int32_t offset);

/* Allocates mapped, cacheable memory that the NPU can reach. NULL on failure. */
rknn_tensor_mem* rknn_create_mem(rknn_context ctx, uint32_t size);

/* The same, with rknn_mem_alloc_flags and RKNN_MEM_FLAG_ALLOC_NO_CONTEXT. */
rknn_tensor_mem* rknn_create_mem2(rknn_context ctx, uint64_t size, uint64_t alloc_flags);

/* Frees the struct, and its memory if rknn_create_mem or rknn_create_mem2 allocated that. */
int rknn_destroy_mem(rknn_context ctx, rknn_tensor_mem* mem);

/* Supplies total_weight_size bytes before the first run, under RKNN_FLAG_MEM_ALLOC_OUTSIDE. The
 * caller does not fill them. */
int rknn_set_weight_mem(rknn_context ctx, rknn_tensor_mem* mem);

/* Supplies total_internal_size bytes before the first run. Contexts that never run at the same
 * time may share them. */
int rknn_set_internal_mem(rknn_context ctx, rknn_tensor_mem* mem);

/* Binds memory to the input or output that attr->name names, until another is bound. `attr` comes
 * from a query; change its `type`, `fmt` and `pass_through` to describe the memory. Each rknn_run
 * reads or writes the memory anew. */
int rknn_set_io_mem(rknn_context ctx, rknn_tensor_mem* mem, rknn_tensor_attr* attr);

/* Deprecated: rknn_set_input_shapes for a model with one input. */
int rknn_set_input_shape(rknn_context ctx, rknn_tensor_attr* attr);

/* Selects one of a dynamic model's sets of shapes, by the `name`, `n_dims`, `dims` and `fmt` of all
 * its inputs. Afterwards set or bind the inputs again, and bind the outputs again. */
int rknn_set_input_shapes(rknn_context ctx, uint32_t n_inputs, rknn_tensor_attr attr[]);

/* Brings the CPU's cache and the memory that devices see into agreement. `context` may be 0,
 * except on the RV110x SoCs. */
int rknn_mem_sync(rknn_context context, rknn_tensor_mem* mem, rknn_mem_sync_mode mode);

#ifdef __cplusplus
}
#endif

#endif /* _RKNN_API_H */
