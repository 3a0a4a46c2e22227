"""RKNNLite, called as scripts for the vendor's package call it."""

import contextlib
import io
import logging
import os
import shutil
import unittest
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import tiny_onnx
from helpers import ANKLE_BOOT, DEMO, Case, demo_picture, noise
from numpy.testing import assert_array_equal

from rknnlite.api import RKNNLite


class Lifetime(Case):
    def test_the_usual_script(self):
        runner = RKNNLite(verbose=False)
        with self.logs():
            self.assertEqual(runner.load_rknn(path=str(DEMO)), 0)
            self.assertEqual(runner.init_runtime(core_mask=RKNNLite.NPU_CORE_0_1_2), 0)
            (scores,) = runner.inference(inputs=[demo_picture("boot")])
            self.assertIsNone(runner.release())
        self.assertEqual((scores.dtype, scores.shape), (np.float32, (1, 10)))
        self.assertEqual(scores.argmax(), ANKLE_BOOT)

    def test_calls_out_of_order_fail_and_leave_the_object_usable(self):
        runner = RKNNLite()
        with self.logs("call load_rknn", "No such file", "call init_runtime", "call init_runtime"):
            self.assertEqual(runner.init_runtime(), -1)
            self.assertEqual(runner.load_rknn(self.folder / "missing.rknn"), -1)
            self.assertIsNone(runner.inference([demo_picture("boot")]))
            self.assertIsNone(runner.get_sdk_version())
            runner.release()
        self.assertEqual(runner.load_rknn(DEMO), 0)
        for _ in range(2):
            self.assertEqual((runner.init_runtime(), runner.init_runtime()), (0, 0))
            self.assertEqual(runner.inference([demo_picture("boot")])[0].argmax(), ANKLE_BOOT)
            runner.release()
            runner.release()

    def test_a_bad_file_loads_and_then_fails_with_one_line(self):
        for contents, cause in ((DEMO.read_bytes()[:999], "truncated"), (b"", "is empty")):
            (self.folder / "bad.rknn").write_bytes(contents)
            runner = RKNNLite()
            with self.logs(cause):
                self.assertEqual(runner.load_rknn(self.folder / "bad.rknn"), 0)
                self.assertEqual(runner.init_runtime(), -1)

    def test_a_core_that_the_soc_lacks_is_refused(self):
        runner = self.start(DEMO)
        with self.logs("cannot run the mask 0x5", "NPU_CORE_ constant"):
            self.assertEqual(runner.init_runtime(core_mask=5), -1)
            self.assertEqual(runner.init_runtime(core_mask="all"), -1)
        self.assertEqual(runner.init_runtime(core_mask=np.int64(4)), 0)

    def test_the_file_may_go_after_load_rknn(self):
        runner = RKNNLite()
        runner.load_rknn(shutil.copy(DEMO, self.folder))
        (self.folder / DEMO.name).unlink()
        self.assertEqual(runner.init_runtime(), 0)
        runner.release()

    def test_a_rewritten_file_is_another_model(self):
        path = self.folder / "model.onnx"
        runners = [
            self.start(tiny_onnx.write(path, "Mul", [[1]], [1], constant=np.float32([factor])))
            for factor in (2, 3)
        ]
        self.assertEqual([each.inference([np.ones(1)])[0][0] for each in runners], [2, 3])
        with self.logs("has changed"):
            self.assertEqual(runners[0].init_runtime(), -1)

    def test_a_changed_environment_is_not_hidden_by_sharing(self):
        self.start(DEMO)
        runner = RKNNLite()
        runner.load_rknn(DEMO)
        with mock.patch.dict(os.environ, RKNN_SOC="rk3566"), self.logs("compiled for RK3588"):
            self.assertEqual(runner.init_runtime(), -1)


class Inference(Case):
    def setUp(self):
        super().setUp()
        self.echo = self.start(tiny_onnx.identity(self.folder / "echo.onnx", [1, 3, 4, 5]))
        self.nhwc = noise(1, 4, 5, 3)
        self.nchw = self.nhwc.transpose(0, 3, 1, 2)

    def test_every_form_of_an_array_gives_the_same_result(self):
        nhwc, nchw = self.nhwc, self.nchw
        read_only = np.frombuffer(nhwc.tobytes(), np.uint8).reshape(nhwc.shape)
        unaligned = np.frombuffer(b"\0" + nhwc.astype("f4").tobytes(), "f4", offset=1)
        forms = [nhwc.astype(kind) for kind in ("u1", "f2", "f4", "f8", ">f4", "i2", "i8", "u8")]
        forms += [np.asfortranarray(nhwc), nhwc[..., ::-1].copy()[..., ::-1], read_only, unaligned]
        forms += [nhwc[0], nhwc.tolist()]
        calls = [{"inputs": [form]} for form in forms]
        calls += [
            {"inputs": nhwc},
            {"inputs": (nhwc,), "data_type": "float32", "data_format": "nhwc"},
            {"inputs": [nhwc], "data_type": ["float16"], "inputs_pass_through": [0]},
            {"inputs": [nchw], "data_format": "nchw"},
            {"inputs": [nchw[0]], "data_format": ["NCHW"]},
        ]
        for number, arguments in enumerate(calls):
            with self.subTest(number), self.logs():
                self.echo.inference([np.zeros_like(nhwc)])
                assert_array_equal(self.echo.inference(**arguments), [nchw])

    def test_bad_inputs_give_none_and_one_line(self):
        for cause, arguments in {
            "has 1 inputs, but inputs has 2": {"inputs": [self.nhwc] * 2},
            "takes the shape (1, 4, 5, 3), but has (1, 8, 5, 3)": {"inputs": [noise(1, 8, 5, 3)]},
            "is None; was its file read?": {"inputs": [None]},
            "pass an array of numbers": {"inputs": ["dog.jpg"]},
            "'float33'": {"inputs": [self.nhwc], "data_type": "float33"},
            "pass 'nhwc' or 'nchw'": {"inputs": [self.nhwc], "data_format": "chw"},
            "native form needs": {"inputs": [noise(3)], "inputs_pass_through": [1]},
        }.items():
            with self.subTest(cause), self.logs(cause):
                self.assertIsNone(self.echo.inference(**arguments))
        assert_array_equal(self.echo.inference([self.nhwc]), [self.nchw])

    def test_an_image_of_another_shape_is_read_in_order_with_one_warning(self):
        with self.logs("data_format='nchw'"):
            for _ in range(2):
                outputs = self.echo.inference([self.nhwc.reshape(self.nchw.shape)])
        assert_array_equal(outputs, [self.nchw])

    def test_pass_through_skips_the_normalisation(self):
        runner = self.start(DEMO)
        attr = runner.rknn_runtime.get_tensor_attr(0)
        picture = demo_picture("boot")
        native = np.full((1, 28, attr.w_stride, 1), attr.zp, np.int8)
        native[:, :, :28] = np.round(picture / 255 / attr.scale) + attr.zp
        passed = runner.inference([native], inputs_pass_through=[1])
        assert_array_equal(passed, runner.inference([picture]))

    def test_integers_stay_exact(self):
        runner = self.start(tiny_onnx.identity(self.folder / "ids.onnx", [2], "int32"))
        (ids,) = runner.inference([np.array([2**24 + 1, -7], np.int64)])
        self.assertEqual((ids.dtype, ids.tolist()), (np.int32, [2**24 + 1, -7]))
        with self.logs("cannot hold these int64"):
            self.assertIsNone(runner.inference([np.array([2**40, 0])]))

    def test_outputs_own_their_memory_unless_they_are_reused(self):
        (owned,) = self.echo.inference([self.nhwc])
        (reused,) = self.echo.inference([self.nhwc], reuse_outputs=True)
        self.echo.inference([np.zeros_like(self.nhwc)], reuse_outputs=True)
        self.echo.release()
        assert_array_equal(owned, self.nchw)
        assert_array_equal(reused, np.zeros_like(self.nchw))

    def test_frames_are_numbered(self):
        frames = [self.echo.inference([self.nhwc], get_frame_id=True)[1] for _ in range(3)]
        self.assertEqual(frames, [1, 2, 3])

    def test_async_mode_returns_the_frame_before(self):
        runner = self.start(self.folder / "echo.onnx", async_mode=True)
        frames = [runner.inference([np.full(self.nhwc.shape, value)]) for value in (1, 2, 3, 4)]
        self.assertEqual([outputs[0].max() for outputs in frames], [1, 1, 2, 3])

    def test_the_arrays_choose_the_free_axes_of_an_onnx_file(self):
        runner = self.start(
            tiny_onnx.identity(self.folder / "free.onnx", [1, 3, "rows", "columns"])
        )
        for picture in (noise(1, 4, 5, 3), noise(1, 9, 2, 3)):
            assert_array_equal(runner.inference([picture]), [picture.transpose(0, 3, 1, 2)])

    def test_threads_that_share_an_object_get_their_own_results(self):
        def echoes(value):
            return self.echo.inference([np.full(self.nhwc.shape, value)])[0].max()

        with ThreadPoolExecutor(8) as pool:
            self.assertEqual(list(pool.map(echoes, range(500))), list(range(500)))

    def test_the_steps_that_scripts_call_on_rknn_runtime(self):
        runtime = self.echo.rknn_runtime
        self.assertEqual(runtime.get_in_out_num(), (1, 1))
        attr = runtime.get_tensor_attr(0, is_output=True)
        self.assertEqual((attr.name, attr.dims[: attr.n_dims]), (b"y", [1, 3, 4, 5]))
        runtime.set_inputs([self.nhwc], None, ["nhwc"], inputs_pass_through=None)
        runtime.run(False)
        assert_array_equal(runtime.get_outputs(False), [self.nchw])
        self.assertGreater(runtime.get_run_perf().run_duration, 0)


class Facts(Case):
    def test_versions_and_devices(self):
        runner = self.start(DEMO)
        self.assertRegex(runner.get_sdk_version(), r"\nRKNN VERSION:\n  API: 2\.5\.0 .*\n  DRV: \d")
        self.assertEqual(runner.list_devices(), ([], []))

    def test_the_socs_that_can_run_a_file(self):
        runner = RKNNLite()
        with contextlib.redirect_stdout(io.StringIO()) as printed, self.logs("No such file"):
            of_demo = runner.list_support_target_platform(rknn_model=str(DEMO))
            of_all = runner.list_support_target_platform()
            self.assertIsNone(runner.list_support_target_platform("missing.rknn"))
        self.assertEqual(of_demo["support_target_platform"], ["rk3588"])
        self.assertIn(["rk3566", "rk3568"], of_all.values())
        self.assertIn("rk3566, rk3568", printed.getvalue())

    def test_a_target_that_cannot_run_the_model_is_refused(self):
        runner = self.start(DEMO, target="RK3588", device_id="0123456789abcdef")
        with self.logs("target is 'rk3566', but the model runs on rk3588"):
            self.assertEqual(runner.init_runtime(target="rk3566"), -1)

    def test_the_file_gets_the_errors_of_the_library_too(self):
        runner = RKNNLite(verbose_file=self.folder / "log.txt")
        runner.load_rknn(__file__)
        with self.logs("no RKNN model"):
            runner.init_runtime()
        self.assertIn("no RKNN model", (self.folder / "log.txt").read_text())

    def test_verbose_describes_the_model_and_a_file_gets_the_log(self):
        path = self.folder / "log.txt"
        lines = ("API: 2.5.0", "input 0 'picture': int8 (1, 28, 28, 1)", "output 0", "is None")
        for file in (path, self.folder / "missing" / "log.txt"):
            runner = RKNNLite(verbose=True, verbose_file=str(file))
            with self.logs(*lines):
                runner.load_rknn(DEMO)
                runner.init_runtime()
                runner.inference([None])
        self.assertEqual(len(path.read_text().splitlines()), len(lines))
        runner.rknn_log.logger.setLevel(logging.ERROR)
        with self.logs():
            runner.init_runtime()


if __name__ == "__main__":
    unittest.main()
