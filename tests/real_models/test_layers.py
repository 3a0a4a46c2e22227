"""Given the numpy reference's input, each int8 layer is within one step of the reference's output.

A whole network amplifies small differences, so this is the sharp test.
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np

BUILD = Path(os.environ["OUTCROP_BUILD"])
DATA = Path(os.environ["RKNN_TEST_DATA"])
# The reference cannot run these.
LEFT_OUT = {"open", "own-test", "registers"}


def dump_reference(case, folder):
    sys.path.insert(0, str(DATA / "reference"))
    import rknn_reference

    model = rknn_reference.load(case / "model.rknn")
    inputs = rknn_reference.numbered_arrays(case, "input")
    first_sample = [np.split(array, model.batch_size)[0] for array in inputs]
    graph = model.graphs[0]
    files = {}
    for index, stored in rknn_reference.run_graph(model, graph, first_sample).items():
        path = files[graph.tensors[index].name] = f"{folder}/{index}"
        (stored.transpose(0, 2, 3, 1) if stored.ndim == 4 else stored).tofile(path)
    Path(folder, "files.json").write_text(json.dumps(files))


class Layers(unittest.TestCase):
    def test_each_int8_layer_is_within_one_step(self):
        with (DATA / "corpus" / "cases.tsv").open() as table:
            rows = list(csv.DictReader(table, delimiter="\t"))
        layers, faults = 0, []
        for row in rows:
            if row["type"] != "int8" or LEFT_OUT & set(row["marks"].split(",")):
                continue
            case = DATA / "corpus" / row["name"]
            with tempfile.TemporaryDirectory() as folder:
                dump_reference(case, folder)
                command = [BUILD / "compare_layers", case / "model.rknn", folder]
                lines = subprocess.check_output(command, text=True).splitlines()
            layers += len(lines)
            faults += [f"{case.name}: {line}" for line in lines if int(line.split()[0]) > 1]
        print(f"{layers} layers compared")
        self.assertGreater(layers, 1000)
        self.assertFalse(faults, "\n".join(faults))


if __name__ == "__main__":
    unittest.main()
