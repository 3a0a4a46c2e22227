// Functions of one element and of two. Each is a row of a table, with its OpenCL expression.
#pragma once

#include <CL/cl.h>

#include <string>
#include <string_view>
#include <vector>

namespace outcrop::gpu {

struct CurveRow {
  std::string_view op;
  std::string_view expression;  // Of the float4 x, and the floats alpha and beta.
  // Cheap enough for the last step of a convolution, where it costs registers.
  bool is_fusable = false;
  // The names of the attributes behind alpha and beta, and their defaults.
  std::string_view attributes = {};
  double alpha = 0;
  double beta = 0;
};

const std::vector<CurveRow>& curve_rows();

// As a kernel takes it. The default changes nothing.
struct Curve {
  cl_int row = -1;
  cl_float alpha = 0;
  cl_float beta = 0;

  // None if the table has no such row.
  static Curve named(std::string_view op);

  bool is_none() const { return row < 0; }
  bool is_fusable() const { return is_none() || curve_rows()[row].is_fusable; }
};

// Defines Curve and apply_curve(x, curve), for the fusable rows or for all.
std::string curve_source(bool is_for_fusion);

// The number that combine(x, y, number) takes for an operator. With a negative one it gives x.
cl_int combination_named(std::string_view op);

std::string combination_source();

}  // namespace outcrop::gpu
