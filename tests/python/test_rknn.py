"""rknn.api.RKNN, called as the vendor's demos call it."""

import contextlib
import io
import unittest

from helpers import ANKLE_BOOT, DEMO, Case, demo_picture

from rknn.api import RKNN


class Toolkit(Case):
    def test_the_usual_script(self):
        runner = RKNN()
        with self.logs():
            self.assertEqual(runner.config(target_platform="rk3588"), 0)
            self.assertEqual(runner.load_rknn(str(DEMO)), 0)
            self.assertEqual(runner.init_runtime(target="rk3588", device_id=None), 0)
            (scores,) = runner.inference([demo_picture("boot").transpose(0, 3, 1, 2)], ["nchw"])
            runner.release()
        self.assertEqual(scores.argmax(), ANKLE_BOOT)

    def test_eval_perf_gives_the_total_or_the_layers(self):
        total = self.start(DEMO, RKNN).eval_perf(is_print=False)
        self.assertRegex(total, r"^Total Time\(us\): [1-9]\d*\nFPS: ")
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            table = self.start(DEMO, RKNN, perf_debug=True).eval_perf(inputs=[demo_picture("bag")])
        self.assertIn("ConvRelu", table)
        self.assertEqual(printed.getvalue(), table)

    def test_converting_names_the_tool_that_does_it(self):
        runner = RKNN()
        with self.logs("RKNN-Toolkit2", "RKNN-Toolkit2"):
            self.assertEqual(runner.load_onnx(model="model.onnx"), -1)
            self.assertEqual(runner.build(do_quantization=False), -1)

    def test_an_unknown_fallback_device_is_refused(self):
        runner = self.start(DEMO, RKNN)
        with self.logs("pass 'cpu' or 'gpu'"):
            self.assertEqual(runner.init_runtime(fallback_prior_device="dsp"), -1)


if __name__ == "__main__":
    unittest.main()
