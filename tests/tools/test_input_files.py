"""Pictures, arrays, labels and folders as people save them. Pillow and numpy are the judges."""

import io
import json
import os
import shutil
import unittest

import numpy as np
import tiny_onnx
from helpers import DEMO, MODEL, Case, call
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

WIDTH, HEIGHT = 48, 32
ORIENTATION_TAG = 0x0112
# Two JPEG decoders may round, and spread the colours, in different ways.
JPEG_TOLERANCE = 4


def scene(width=WIDTH, height=HEIGHT):
    """Smooth, and different in each channel and under each turn."""
    x, y = np.meshgrid(np.linspace(0, 1, width), np.linspace(0, 1, height))
    return Image.fromarray(np.uint8(255 * np.dstack([x, y, 1 - x * y])))


def encoded(picture, kind, **options):
    file = io.BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()


def opened(data):
    return Image.open(io.BytesIO(data))


class Pictures(Case):
    def arguments(self, data, channels=3):
        model = tiny_onnx.identity(self.folder / "echo.onnx", [1, channels, HEIGHT, WIDTH])
        (self.folder / "picture.jpg").write_bytes(data)
        return model, self.folder / "picture.jpg"

    def seen(self, data, *options, channels=3):
        """The pixels that the network gets."""
        return (
            self.output(*self.arguments(data, channels), *options)[0].transpose(1, 2, 0).squeeze()
        )

    def test_every_kind_of_jpeg(self):
        for mode, options in (
            ("RGB", {}),
            ("RGB", {"progressive": True}),
            ("RGB", {"subsampling": 0, "optimize": True, "icc_profile": bytes(70_000)}),
            ("L", {}),
            ("L", {"progressive": True}),
            ("CMYK", {}),
            ("CMYK", {"progressive": True}),
        ):
            data = encoded(scene().convert(mode), "JPEG", quality=95, **options)
            for channels, wanted in ((3, "RGB"), (1, "L")):
                with self.subTest(mode=mode, options=list(options), channels=channels):
                    expected = opened(data).convert("RGB").convert(wanted)
                    assert_allclose(self.seen(data, channels=channels), expected, 0, JPEG_TOLERANCE)

    def test_turned_pictures_are_set_upright(self):
        for orientation in range(10):
            stored = scene(HEIGHT, WIDTH) if 5 <= orientation <= 8 else scene()
            exif = Image.Exif()
            exif.endian = "<>"[orientation % 2]
            exif[0x010F], exif[ORIENTATION_TAG] = "A camera's maker", orientation
            for kind in ("JPEG", "PNG"):
                with self.subTest(orientation=orientation, kind=kind):
                    data = encoded(stored, kind, exif=exif.tobytes(), quality=95)
                    expected = ImageOps.exif_transpose(opened(data))
                    assert_allclose(self.seen(data), expected, 0, JPEG_TOLERANCE)

    def test_the_examples_set_pictures_upright_too(self):
        def classify(path):
            done = call("examples/classify", MODEL, DEMO / "labels.txt", path)
            self.assertEqual(done.returncode, 0, done.stderr)
            return done.stdout.removeprefix(str(path))

        with Image.open(DEMO / "boot.png") as boot:
            stored = boot.crop((0, 2, 28, 26))
        turned, upright = self.folder / "turned.png", self.folder / "upright.png"
        for orientation in range(1, 9):
            exif = Image.Exif()
            exif[ORIENTATION_TAG] = orientation
            stored.save(turned, exif=exif.tobytes())
            ImageOps.exif_transpose(opened(turned.read_bytes())).save(upright)
            self.assertEqual(classify(turned), classify(upright), orientation)

    def test_damaged_exif_data_is_ignored(self):
        for tiff in (b"", b"II*\0\xff\xff\xff\xff", b"MM\0*\0\0\0\x08\xff\xff\x01\x12"):
            data = encoded(scene(), "JPEG", exif=b"Exif\0\0" + tiff)
            assert_array_equal(self.seen(data), self.seen(encoded(scene(), "JPEG")))

    def test_every_kind_of_opaque_png(self):
        for mode in ("1", "L", "P", "RGB", "RGBA"):
            with self.subTest(mode):
                picture = scene().convert(mode)
                assert_array_equal(self.seen(encoded(picture, "PNG")), picture.convert("RGB"))

    def test_a_png_of_16_bits_is_scaled_to_8(self):
        grey = np.array(scene().convert("L"))
        data = encoded(Image.fromarray(grey.astype(np.uint16) * 257), "PNG")
        self.assertEqual(data[24], 16)
        assert_array_equal(self.seen(data, channels=1), grey)
        assert_array_equal(self.seen(data), np.dstack([grey] * 3))

    def test_transparency_shows_the_background_unless_the_model_takes_alpha(self):
        clear = scene()
        clear.putalpha(scene().getchannel(1))
        for picture in (clear, clear.convert("LA"), clear.quantize(16)):
            data = encoded(picture, "PNG")
            rgba = opened(data).convert("RGBA")
            assert_array_equal(self.seen(data, channels=4), rgba)
            for colour, options in (("black", []), ("white", ["--on-white"])):
                flat = Image.alpha_composite(Image.new("RGBA", rgba.size, colour), rgba)
                assert_allclose(self.seen(data, *options), flat.convert("RGB"), 0, 1)

    def test_another_size_is_stretched_and_bgr_swaps_the_channels(self):
        large = scene(301, 97)
        expected = np.array(large.resize((WIDTH, HEIGHT), Image.BICUBIC))[..., ::-1]
        assert_allclose(self.seen(encoded(large, "PNG"), "--bgr"), expected, 0, 2)

    def test_other_formats_and_cut_files_are_named(self):
        files = [(f"a {kind} picture", encoded(scene(), kind)) for kind in ("BMP", "GIF", "TIFF")]
        files += [
            ("a WebP picture", encoded(scene(), "WEBP")),
            ("a HEIC picture", b"\0\0\0\x18ftypheic\0\0\0\0mif1heic"),
            ("it is empty", b""),
        ]
        for kind, options in (("JPEG", {}), ("JPEG", {"progressive": True}), ("PNG", {})):
            data = encoded(scene(), kind, **options)
            files += [("truncated", data[:size]) for size in (20, len(data) * 9 // 10)]
        for cause, data in files:
            with self.subTest(cause=cause, size=len(data)):
                self.refuse(cause, "run", *self.arguments(data))


class Arrays(Case):
    def setUp(self):
        super().setUp()
        self.echo = tiny_onnx.identity(self.folder / "echo.onnx", [2, 3, 4, 5])
        self.nchw = np.arange(120).reshape(2, 3, 4, 5)

    def test_an_onnx_file_takes_the_flow_of_the_named_soc(self):
        on_rv1106 = {**os.environ, "RKNN_SOC": "rv1106"}
        assert_array_equal(self.output(self.echo, self.saved(self.nchw), env=on_rv1106), self.nchw)

    def test_any_type_in_any_byte_order_and_memory_order(self):
        codes = ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]
        for code in codes:
            for dtype, order, axes in (
                (f"<{code}", "F", (0, 1, 2, 3)),
                (f">{code}", "C", (0, 2, 3, 1)),
            ):
                with self.subTest(dtype=dtype, order=order):
                    path = self.saved(self.nchw.transpose(axes).astype(dtype, order))
                    assert_array_equal(self.output(self.echo, path), self.nchw)

    def test_later_versions_of_the_format(self):
        path = self.folder / "input.npy"
        for version in ((2, 0), (3, 0)):
            with path.open("wb") as file:
                np.lib.format.write_array(file, self.nchw.astype(">f8", "F"), version)
            assert_array_equal(self.output(self.echo, path), self.nchw)

    def test_what_is_no_array_of_reals_is_named(self):
        self.refuse("'<c8'", "run", self.echo, self.saved(self.nchw.astype("c8")))
        self.refuse("'|O'", "run", self.echo, self.saved({"input": self.nchw}))
        self.refuse("int64 cannot hold", "run", self.echo, self.saved(~self.nchw.astype("u8")))
        np.savez(self.folder / "input.npz", self.nchw)
        self.refuse(".npz", "run", self.echo, self.folder / "input.npz")


class FreeAxes(Case):
    def test_they_take_the_sizes_of_the_inputs(self):
        model = tiny_onnx.identity(self.folder / "free.onnx", ["batch", 3, "rows", "columns"])
        shape = self.report("info", model)["inputs"][0]["shape"]
        self.assertEqual(shape, ["batch", "rows", "columns", 3])
        scene().save(self.folder / "scene.png")
        nchw = np.array(scene()).transpose(2, 0, 1)[None]
        assert_array_equal(self.output(model, self.folder / "scene.png"), nchw)
        batch = np.arange(120).reshape(2, 3, 4, 5)
        for array in (batch, batch.transpose(0, 2, 3, 1)):
            assert_array_equal(self.output(model, self.saved(array)), batch)
        self.refuse("any size for a 0", "run", model, self.saved(np.zeros((1, 4, 4, 4))))
        self.refuse("has free axes", "bench", model)

    def test_those_of_a_source_take_the_sizes_of_the_model(self):
        fixed = tiny_onnx.identity(self.folder / "fixed.onnx", [1, 3, 4, 5])
        free = tiny_onnx.identity(self.folder / "free.onnx", ["batch", 3, "rows", "columns"])
        array = self.saved(np.arange(60).reshape(1, 3, 4, 5))
        report = self.report("compare", fixed, array, "--source", free)
        self.assertEqual((report["worst_output_error"], len(report["layers"])), (0, 1))
        self.refuse("has free axes", "compare", free, array, "--source", fixed)


class Labels(Case):
    names = (DEMO / "labels.txt").read_text().replace("T-shirt", "T恤").splitlines()

    def arguments(self, data):
        (self.folder / "labels.txt").write_bytes(data)
        return "run", MODEL, DEMO / "t-shirt.png", "--labels", self.folder / "labels.txt"

    def test_any_line_ending_with_or_without_a_bom(self):
        for start, between, end in (
            ("", "\n", ""),
            ("\ufeff", "\r\n", "\r\n"),
            ("", "\r", "\r"),
            ("\ufeff", "\t \n", "\n\n\n"),
        ):
            report = self.report(*self.arguments((start + between.join(self.names) + end).encode()))
            top = report["runs"][0]["outputs"][0]["top"]
            self.assertEqual(top[0]["label"], "T恤")
            self.assertEqual(
                [row["label"] for row in top], [self.names[row["index"]] for row in top]
            )

    def test_other_encodings_are_named(self):
        for encoding in ("utf-16", "gbk"):
            self.refuse("is no UTF-8", *self.arguments("\n".join(self.names).encode(encoding)))
        self.refuse("holds no labels", *self.arguments(b"\r\n"))

    def test_a_list_of_another_length_gets_a_warning(self):
        done = call("rknn", *self.arguments("\n".join(["background", *self.names]).encode()))
        self.assertEqual(done.returncode, 0)
        self.assertIn("there are 11 labels, but output 0 is [1, 10]", done.stderr)

    def test_each_sample_of_a_batch_has_the_same_names(self):
        model = tiny_onnx.identity(self.folder / "echo.onnx", [2, 10])
        scores = self.saved(np.arange(20).reshape(2, 10))
        report = self.report("run", model, scores, "--labels", DEMO / "labels.txt")
        best = {"index": 19, "value": 19, "label": "ankle boot"}
        self.assertEqual(report["runs"][0]["outputs"][0]["top"][0], best)


class Folders(Case):
    def test_each_picture_runs_and_other_files_are_passed_over(self):
        pictures = shutil.copytree(DEMO, self.folder / "pictures")
        (pictures / "bag.png").rename(pictures / "bag.PNG")
        (pictures / "._boot.png").write_bytes(b"\0\5\26\7")
        (pictures / "old.png").mkdir()
        options = ["--labels", DEMO / "labels.txt", "--output-dir", self.folder / "results"]
        runs = self.report("run", MODEL, pictures, *options)["runs"]
        best = [run["outputs"][0]["top"][0]["label"] for run in runs]
        self.assertEqual(best, ["bag", "ankle boot", "dress", "T-shirt", "trousers"])
        self.assertEqual(runs[1]["inputs"], [str(pictures / "boot.png")])
        self.assertEqual(np.load(self.folder / "results/boot.png/output_0.npy").argmax(), 9)
        self.assertIn(f"{pictures}/boot.png:\noutput 0", self.succeed("run", MODEL, pictures))

    def test_a_bad_file_is_named_and_the_others_still_run(self):
        scene().save(self.folder / "a.webp")
        done = call("rknn", "run", MODEL, self.folder, DEMO / "bag.png", "--json")
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, r"a\.webp: it is a WebP .*\nrknn: 1 of 2 runs failed\n$")
        bad, good = json.loads(done.stdout)["runs"]
        self.assertIn("WebP", bad["error"])
        self.assertEqual(good["outputs"][0]["shape"], [1, 10])

    def test_folders_go_in_step_and_a_file_serves_every_run(self):
        model = tiny_onnx.write(self.folder / "sum.onnx", "Sum", [[1]] * 3, [1])
        for name, value in {"a/1": 1, "a/2": 2, "b/x": 10, "b/y": 20, "c": 100}.items():
            self.saved([value], f"{name}.npy")
        arguments = ["run", model, self.folder / "c.npy", self.folder / "a", self.folder / "b"]
        sums = [run["outputs"][0]["top"][0]["value"] for run in self.report(*arguments)["runs"]]
        self.assertEqual(sums, [111, 122])
        self.saved([30], "b/z.npy")
        self.refuse("holds 2 inputs, but", *arguments)

    def test_an_empty_folder_and_results_that_would_collide_are_refused(self):
        self.refuse("holds no JPEG, PNG or .npy", "run", MODEL, self.folder)
        twice = [DEMO, DEMO / "bag.png"]
        self.refuse("named 'bag.png'", "run", MODEL, *twice, "--output-dir", self.folder)


if __name__ == "__main__":
    unittest.main()
