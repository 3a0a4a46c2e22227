"""The Python packages on files from the vendor's toolkit."""

import json
import unittest
from pathlib import Path

import numpy as np
from helpers import BUILD, Case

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

    def test_eval_memory_gives_the_sizes_of_the_vendors_runtime(self):
        recorded = json.loads(Path("recordings/query/lprnet_rk3588.json").read_text())["MEM_SIZE"]
        sizes = self.start(model("lprnet_rk3588"), RKNN, eval_mem=True).eval_memory(is_print=False)
        self.assertEqual(sizes["weight_memory"], recorded["total_weight_size"])
        self.assertEqual(sizes["internal_memory"], recorded["total_internal_size"])
        self.assertEqual(sizes.pop("total_memory"), sum(sizes.values()))


if __name__ == "__main__":
    unittest.main()
