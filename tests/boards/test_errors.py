"""Each call of recordings/errors.tsv, on the virtual NPU. None may crash."""

import csv
import os
import re
import unittest

from rig import DATA, on_board

FAIL, TIMEOUT, NO_DEVICE, NO_MEMORY, BAD_PARAMETER, BAD_MODEL, BAD_CONTEXT = range(-1, -8, -1)
OLD_DRIVER, OTHER_SOC = -10, -13

# The result is the recorded one, except for these. docs/migrating.md tells users of each kind.
# The first pattern that matches counts.
WHERE_THE_VENDOR_CRASHES = {
    "create_mem: context 0x1234": "null",
    "never created|already destroyed|batch_core_num: context 0 |context_in 0": BAD_CONTEXT,
    "empty file|truncated to (the end|all but)|version 2 file set to (7|100)": BAD_MODEL,
    "version 2 file set to 6|JSON damaged|model with a custom operator": 0,
    "unknown hardware version": OTHER_SOC,
    "query: NATIVE.*index equal|inputs_set: (inputs null|buf null|fmt 9)": BAD_PARAMETER,
    "outputs_(get|release): outputs null": BAD_PARAMETER,
    "outputs_release: twice": 0,
    "outputs_release: buf afterwards": "null",
}
WITH_THE_DOCUMENTED_CODE = {
    r"init: model for (\w+) on (?!\1)": OTHER_SOC,
    "no device node": NO_DEVICE,
    r"driver version 0\.[14]\.": OLD_DRIVER,
    "allocation 1 of 4": NO_MEMORY,
    "ETIMEDOUT": TIMEOUT,
    "query: command -1": BAD_PARAMETER,
    "context after a failure": "overwritten, 0",
}
WHERE_THE_VENDOR_HIDES_A_FAULT = {
    "query: NATIVE_NHWC_INPUT_ATTR, size 1 too small": BAD_PARAMETER,
    "inputs_set: (index 2 of 2|fmt NC1HWC2|fmt UNDEFINED)": BAD_PARAMETER,
    "outputs_get: index 1 of 1": BAD_PARAMETER,
    "is_prealloc, (size 1|size 0|want_float with|buf null)": BAD_PARAMETER,
    "run: .*ALLOC_OUTSIDE, no memory set": FAIL,
    "from_fd: (fd -1|fd that is not open|size 0|size larger|offset -1)": "null",
    "io_mem: input, (fmt UNDEFINED|w_stride 64)": FAIL,
    "io_mem: output, (NCHW UINT8|.*memory (1 byte|of the int8 size))": FAIL,
    "set_(weight|internal)_mem: MEM_ALLOC_OUTSIDE, 1 byte": BAD_PARAMETER,
    "batch_core_num: .* on rk356": FAIL,
    "matmul_create: (.*[MKN]=(0|-1) |perf_layout 2)": BAD_PARAMETER,
    "matmul_set_io_mem: (unknown name|., memory 1 byte)": BAD_PARAMETER,
    "matmul_run: (nothing|C not) bound": BAD_PARAMETER,
}
WHERE_OUTCROP_DOES_MORE = {
    "real_model_offset|an ONNX file": 0,
    "inputs_set: (inputs in reverse order|the same index twice)": 0,
    "type (INT16|UINT16|UINT32) for an int8 input": 0,
    "wait: after a (blocking run, extend null|non_block run without)": 0,
    "set_core_mask: mask 0xffff on rk3588|matmul_set_core_mask: mask 0x[37] on rk3588": 0,
    "create_mem: the driver fails with ENOMEM": "non-null",  # From a dma-heap.
    # The header of 1.5.2 has no other use for the numbers of today's types 3 and 4.
    "matmul_create: (.* K=(4096|4128|8192) |type (UINT8|INT16) on rk3588)": 0,
}
DEPARTURES = (
    WHERE_THE_VENDOR_CRASHES
    | WITH_THE_DOCUMENTED_CODE
    | WHERE_THE_VENDOR_HIDES_A_FAULT
    | WHERE_OUTCROP_DOES_MORE
)

# The rows that need another board. An RK3576 without a device tree stands in for unknown hardware.
BOARDS = {
    "no device node": {"options": "no-node"},
    "unknown hardware version": {"options": "no-device-tree,no-sysfs", "soc": "rk3576"},
}


def recorded_rows():
    with (DATA / "recordings/errors.tsv").open() as table:
        return list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))


def board_of(row):
    settings = {"soc": row["soc"]}
    if version := re.fullmatch(r"driver version (\S+)", row["case"]):
        settings["version"] = version[1]
    for words, own in BOARDS.items():
        settings |= own if words in row["case"] else {}
    return tuple(settings.items())


def check_rows(board):
    from recorded_calls import Call

    os.environ["OCL_ICD_VENDORS"] = "/nonexistent"
    faults = []
    for row in (row for row in recorded_rows() if board_of(row) == board):
        name = f"{row['function']}: {row['case']} on {row['soc']}"
        departures = (own for pattern, own in DEPARTURES.items() if re.search(pattern, name))
        expected = str(next(departures, row["result"]))
        result = Call(row["case"], row["soc"]).make(row["function"])
        if result != expected:
            faults.append(f"FAULT {name}: {result}, not {expected}")
    assert not faults, "\n" + "\n".join(faults)


class RecordedCalls(unittest.TestCase):
    def test_each_gives_the_recorded_or_the_specified_result(self):
        rows = recorded_rows()
        self.assertEqual(len(rows), 532)
        for board in sorted(set(map(board_of, rows))):
            with self.subTest(board):
                on_board(check_rows, board, **dict(board))


if __name__ == "__main__":
    unittest.main()
