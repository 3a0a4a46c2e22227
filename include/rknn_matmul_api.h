/*
 * Matrix products without a model: C (M x N) = A (M x K) * B (K x N).
 *
 * Create a context, allocate A, B and C with rknn_create_mem at the sizes that it reports, fill A
 * and B, bind all three with rknn_matmul_set_io_mem, and call rknn_matmul_run.
 *
 * Errors and threads are as in rknn_api.h. The RV110x SoCs and RK2118 have none of these calls.
 */
#ifndef _RKNN_MATMUL_API_H
#define _RKNN_MATMUL_API_H

#include <stdint.h>

#include "rknn_api.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A handle from rknn_matmul_create. The memory functions of rknn_api.h take it too. */
typedef rknn_context rknn_matmul_ctx;

/* Which elements share a scale. The symmetric kinds have no zero point. */
typedef enum _rknn_matmul_quant_type {
  RKNN_QUANT_TYPE_PER_LAYER_SYM = 0, /* The whole matrix. */
  RKNN_QUANT_TYPE_PER_LAYER_ASYM = 1,
  RKNN_QUANT_TYPE_PER_CHANNEL_SYM = 2, /* A column of B. */
  RKNN_QUANT_TYPE_PER_CHANNEL_ASYM = 3,
  RKNN_QUANT_TYPE_PER_GROUP_SYM = 4, /* group_size rows of a column of B. */
  RKNN_QUANT_TYPE_PER_GROUP_ASYM = 5
} rknn_matmul_quant_type;

/* One matrix's real = (q - zp) * scale, with 1, N or N * K / group_size entries. */
typedef struct _rknn_quant_params {
  char name[RKNN_MAX_NAME_LEN]; /* As in rknn_matmul_tensor_attr. */
  float* scale;
  int32_t scale_len;
  int32_t* zp; /* May be NULL for a symmetric kind. */
  int32_t zp_len;
} rknn_quant_params;

/* The element types of A, B and C. Every SoC with matmul has the first two. */
typedef enum _rknn_matmul_type {
  RKNN_FLOAT16_MM_FLOAT16_TO_FLOAT32 = 1,
  RKNN_INT8_MM_INT8_TO_INT32 = 2,
  RKNN_INT8_MM_INT8_TO_INT8 = 3,
  RKNN_FLOAT16_MM_FLOAT16_TO_FLOAT16 = 4,
  RKNN_FLOAT16_MM_INT8_TO_FLOAT32 = 5,
  RKNN_FLOAT16_MM_INT8_TO_FLOAT16 = 6,
  RKNN_FLOAT16_MM_INT4_TO_FLOAT32 = 7,
  RKNN_FLOAT16_MM_INT4_TO_FLOAT16 = 8,
  RKNN_INT8_MM_INT8_TO_FLOAT32 = 9,
  RKNN_INT4_MM_INT4_TO_INT16 = 10,
  RKNN_INT8_MM_INT4_TO_INT32 = 11,
  RKNN_FLOAT16_MM_INT4_TO_BFLOAT16 = 12,
  RKNN_INT8_MM_INT4_TO_FLOAT16 = 15
} rknn_matmul_type;

/* The type's name, for printing. As in Rockchip's header, type 15 has none. */
inline static const char* get_matmul_type_string(rknn_matmul_type type) {
  switch (type) {
    case RKNN_FLOAT16_MM_FLOAT16_TO_FLOAT32: return "RKNN_FLOAT16_MM_FLOAT16_TO_FLOAT32";
    case RKNN_INT8_MM_INT8_TO_INT32: return "RKNN_INT8_MM_INT8_TO_INT32";
    case RKNN_INT8_MM_INT8_TO_INT8: return "RKNN_INT8_MM_INT8_TO_INT8";
    case RKNN_FLOAT16_MM_FLOAT16_TO_FLOAT16: return "RKNN_FLOAT16_MM_FLOAT16_TO_FLOAT16";
    case RKNN_FLOAT16_MM_INT8_TO_FLOAT32: return "RKNN_FLOAT16_MM_INT8_TO_FLOAT32";
    case RKNN_FLOAT16_MM_INT8_TO_FLOAT16: return "RKNN_FLOAT16_MM_INT8_TO_FLOAT16";
    case RKNN_FLOAT16_MM_INT4_TO_FLOAT32: return "RKNN_FLOAT16_MM_INT4_TO_FLOAT32";
    case RKNN_FLOAT16_MM_INT4_TO_FLOAT16: return "RKNN_FLOAT16_MM_INT4_TO_FLOAT16";
    case RKNN_INT8_MM_INT8_TO_FLOAT32: return "RKNN_INT8_MM_INT8_TO_FLOAT32";
    case RKNN_INT4_MM_INT4_TO_INT16: return "RKNN_INT4_MM_INT4_TO_INT16";
    case RKNN_INT8_MM_INT4_TO_INT32: return "RKNN_INT8_MM_INT4_TO_INT32";
    case RKNN_FLOAT16_MM_INT4_TO_BFLOAT16: return "RKNN_FLOAT16_MM_INT4_TO_BFLOAT16";
    default: return "UNKNOW";
  }
}

/* One matrix. In a native layout, `dims` also gives the sizes of the tiles. */
typedef struct _rknn_matmul_tensor_attr {
  char name[RKNN_MAX_NAME_LEN]; /* "A", "B" or "C". */
  uint32_t n_dims;
  uint32_t dims[RKNN_MAX_DIMS];
  uint32_t size; /* Bytes to allocate. */
  rknn_tensor_type type;
} rknn_matmul_tensor_attr;

typedef struct _rknn_matmul_io_attr {
  rknn_matmul_tensor_attr A;
  rknn_matmul_tensor_attr B;
  rknn_matmul_tensor_attr C;
} rknn_matmul_io_attr;

typedef struct _rknn_matmul_shape {
  int32_t M;
  int32_t K;
  int32_t N;
} rknn_matmul_shape;

typedef enum {
  /* Row-major, without padding. */
  RKNN_MM_LAYOUT_NORM = 0,
  /* The NPU's tiles: A is [K/a, M, a], B is [N/tn, K/tk, tn, tk] and C is [N/c, M, c]. */
  RKNN_MM_LAYOUT_NATIVE = 1,
  /* B alone: row-major [N, K]. RK3566 and RK3568 lack it. */
  RKNN_MM_LAYOUT_TP_NORM = 2
} rknn_matmul_layout;

/* The product to set up. Zero the struct first. */
typedef struct rknn_matmul_info_t {
  int32_t M;
  int32_t K; /* A multiple of the SoC's tile, as is N. */
  int32_t N;
  rknn_matmul_type type;
  int16_t B_layout;        /* An rknn_matmul_layout. */
  int16_t B_quant_type;    /* An rknn_matmul_quant_type. */
  int16_t AC_layout;       /* Normal or native, for A and C together. */
  int16_t AC_quant_type;   /* One of the per-layer kinds. */
  int32_t iommu_domain_id; /* Which 4 GiB of device addresses hold the memory: 0 to 15. */
  int16_t group_size;      /* For the per-group kinds. */
  int8_t reserved[34];
} rknn_matmul_info;

/* Makes a context for one product, and describes its three matrices in *io_attr. */
int rknn_matmul_create(rknn_matmul_ctx* ctx, rknn_matmul_info* info, rknn_matmul_io_attr* io_attr);

/* The same for a list of shapes, which replace M, K and N of `info`. It fills one entry of
 * `io_attrs` for each. */
int rknn_matmul_create_dynamic_shape(rknn_matmul_ctx* ctx, rknn_matmul_info* info, int shape_num,
                                     rknn_matmul_shape dynamic_shapes[],
                                     rknn_matmul_io_attr io_attrs[]);

/* Binds memory to the matrix that attr->name names. A native matrix is used in place; bind any
 * other again after changing it. */
int rknn_matmul_set_io_mem(rknn_matmul_ctx ctx, rknn_tensor_mem* mem,
                           rknn_matmul_tensor_attr* attr);

/* Chooses the cores for later runs. A single-core SoC gives RKNN_ERR_FAIL. */
int rknn_matmul_set_core_mask(rknn_matmul_ctx context, rknn_core_mask core_mask);

/* Copies the scales and zero points of the matrix that params->name names. They start as 1, 0. */
int rknn_matmul_set_quant_params(rknn_matmul_ctx context, rknn_quant_params* params);

/* For int8 to int32 with per-channel B: the one scale to which B's channels were brought. C's
 * scale is that times A's. */
int rknn_matmul_get_quant_params(rknn_matmul_ctx ctx, rknn_quant_params* params, float* scale);

/* Selects one of the listed shapes. Afterwards bind the matrices again, with its attributes. */
int rknn_matmul_set_dynamic_shape(rknn_matmul_ctx ctx, rknn_matmul_shape* shape);

/* Computes C, and returns when it can be read. */
int rknn_matmul_run(rknn_matmul_ctx ctx);

/* Frees the context and ends the handle. */
int rknn_matmul_destroy(rknn_matmul_ctx ctx);

/* Tiles a row-major [K, N] matrix into the native layout of B. int4 comes packed already. */
int rknn_B_normal_layout_to_native_layout(void* B_input, void* B_output, int K, int N,
                                          rknn_matmul_info* info);

#ifdef __cplusplus
}
#endif

#endif /* _RKNN_MATMUL_API_H */
