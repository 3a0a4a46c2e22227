"""The Python packages on files from the vendor's toolkit."""

import json
import unittest
from pathlib import Path

import numpy as np
import plugins
from helpers import BUILD, Case
from numpy.testing import assert_allclose, assert_array_equal

import outcrop
from rknn.api import RKNN

CORPUS = Path("corpus").resolve()


def model(case):
    return CORPUS / case / "model.rknn"


def first_input(case):
    return np.load(CORPUS / case / "input_0.npy")


class RealModels(Case):
    def test_a_script_runs_on_the_npu_with_every_core_mask(self):
        script = """
            import sys
            import numpy as np
            from rknnlite.api import RKNNLite
            results = set()
            for mask in (name for name in dir(RKNNLite) if name.startswith("NPU_CORE_")):
                runner = RKNNLite()
                runner.load_rknn(sys.argv[1] + "/model.rknn")
                assert runner.init_runtime(core_mask=getattr(RKNNLite, mask)) == 0
                inputs = [np.load(sys.argv[1] + "/input_0.npy")]
                results.add(runner.inference(inputs)[0].tobytes())
            print(len(results), runner.get_sdk_version())
        """
        preload = str(BUILD / "libvirtual_npu.so")
        printed = self.in_new_process(script, CORPUS / "lprnet_rk3588", LD_PRELOAD=preload)
        self.assertRegex(printed, r"(?s)^1 .*DRV: 0\.9\.8")

    def test_a_single_core_soc_takes_the_default_mask_and_says_why_not_another(self):
        runner = self.start(model("lprnet_rk3566"))
        with self.logs("its NPU has one core"):
            self.assertEqual(runner.init_runtime(core_mask=runner.NPU_CORE_1), -1)

    def test_the_arrays_select_a_dynamic_models_shapes(self):
        runner = self.start(model("dynamic_scrfd_fp16_rk3566"))
        instance = outcrop.load(model("dynamic_scrfd_fp16_rk3566"))
        for size in (120, 240, 120):
            case = f"scrfd_500m_{size}_fp16_rk3566"
            picture = first_input(case)
            nchw = picture.transpose(0, 3, 1, 2)
            expected = self.start(model(case)).inference([picture])
            for outputs in (
                runner.inference([picture], reuse_outputs=True),
                runner.inference([nchw[0]], data_format="nchw"),
                instance.run(nchw).values(),
            ):
                for output, wanted in zip(outputs, expected, strict=True):
                    assert_array_equal(output, wanted)
        with self.logs("takes [(1, 240, 240, 3)] or [(1, 120, 120, 3)]"):
            self.assertIsNone(runner.inference([np.zeros((1, 60, 240, 3), np.uint8)]))

    def test_models_for_the_small_socs_run_without_a_word(self):
        for case in ("op_conv_squeeze_transpose_rv1103", "silero_vad_encoder_rv1106"):
            one, other = (self.start(model(case), RKNN, target="rv1106") for _ in range(2))
            with self.logs():
                outputs = one.inference([first_input(case)])
            self.assertGreater(np.ptp(outputs[0]), 0)
            one.release()
            assert_array_equal(other.inference([first_input(case)])[0], outputs[0])

    def test_inputs_that_a_small_soc_keeps_in_channel_blocks_are_nhwc_too(self):
        instance = outcrop.load(model("lstm_denoiser_64_rv1106"))
        random = np.random.default_rng(0)
        nchw = [random.uniform(0, 0.5, port.shape) for port in instance.inputs]
        runner = self.start(model("lstm_denoiser_64_rv1106"))
        outputs = runner.inference([array.transpose(0, 2, 3, 1) for array in nchw])
        for output, expected in zip(outputs, instance.run(nchw).values(), strict=True):
            assert_allclose(output, expected, 1e-6)

    def test_a_plugin_gives_an_instance_its_custom_operator(self):
        case = CORPUS / "custom_op_dual_residual_rk3588"
        x, y = (np.load(case / f"input_{index}.npy") for index in range(2))
        instance = outcrop.load(case / "model.rknn")
        instance.load_custom_ops(plugins.difference_and_sum(self.folder, "cstDualResidual"))
        assert_allclose(next(iter(instance.run([x, y]).values())), x - y, atol=0.01)

    def test_eval_memory_gives_the_sizes_of_the_vendors_runtime(self):
        recorded = json.loads(Path("recordings/query/lprnet_rk3588.json").read_text())["MEM_SIZE"]
        sizes = self.start(model("lprnet_rk3588"), RKNN, eval_mem=True).eval_memory(is_print=False)
        self.assertEqual(sizes["weight_memory"], recorded["total_weight_size"])
        self.assertEqual(sizes["internal_memory"], recorded["total_internal_size"])
        self.assertEqual(sizes.pop("total_memory"), sum(sizes.values()))


if __name__ == "__main__":
    unittest.main()
