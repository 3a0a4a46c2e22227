#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "emulator/convolution/packer.h"
#include "emulator/convolution/stager.h"
#include "emulator/plan.h"

namespace outcrop::emulator {

// The tuned convolution for any layer, on channels-last int8 or float16.
//
// A task is a band of output rows. It stages the input that the band reads, and then goes through
// the band in chunks whose sums fit the first-level cache: one kernel sums, and one turns the sums
// into stored results, with activation and addend.
class DirectConvolution {
 public:
  // can_pack(layer) holds.
  static Result<DirectConvolution> create(ConvolutionLayer layer, Encoding output,
                                          std::optional<Encoding> addend, const Cpu& cpu,
                                          Packer& packer);

  int64_t scratch_size() const { return scratch_.end; }

  // `addend` is null if there is none.
  void run(const uint8_t* input, const uint8_t* addend, uint8_t* output, const Frame& frame) const;

 private:
  struct Phase {
    PhaseAxis rows;
    PhaseAxis columns;
    Stager stager;
    PackedWeights weights;
    std::vector<int32_t> run_offsets;
    std::vector<int32_t> pixel_offsets;  // The same for every band.
  };

  // Offsets in a thread's scratch. The staged words come first.
  struct Scratch {
    int64_t line = 0;
    int64_t sums = 0;
    int64_t results = 0;
    int64_t end = 0;
  };

  struct Band {
    const uint8_t* input;  // These three are of one sample.
    const uint8_t* addend;
    uint8_t* output;
    int64_t first_row;
    uint8_t* scratch;
  };

  DirectConvolution(const ConvolutionLayer& layer, Encoding output, std::optional<Encoding> addend,
                    const kernels::Kernels& kernels, Packer& packer);

  void choose_bands(const ConvolutionLayer& layer, int thread_count);
  Status lay_out_scratch();
  void compute_offsets(Phase& phase) const;
  void run_band(const Phase& phase, const Band& band) const;
  void sum_and_finish(const Phase& phase, int64_t pixels, uint8_t* scratch, const uint8_t* addend,
                      uint8_t* results) const;

  const kernels::Kernels* kernels_;
  void (*accumulate_)(const kernels::Accumulation&);
  kernels::ChannelTransform finish_;
  int64_t batch_;
  ImageSize input_;
  ImageSize output_;
  int64_t input_element_size_;
  int64_t element_size_;  // Of the output.
  std::vector<Phase> phases_;
  int64_t band_rows_ = 0;
  int64_t band_count_ = 0;
  int64_t chunk_pixels_ = 0;
  Scratch scratch_;
};

}  // namespace outcrop::emulator
