"""What reaches the kernel equals what the vendor's runtime sends, as its recordings have it."""

import ctypes as c
import gzip
import json
import traceback
import unittest

import numpy as np
from client import Case, lib
from rig import DATA, Trace, corpus_rows, on_board

# isort: split
import relocate
import rknn_client

TRACES = sorted((DATA / "recordings" / "traces").glob("*.json.gz"))
VALUE_SHIFT = np.uint64(16)
VALUE_BITS = np.uint64(relocate.VALUE_BITS)


def name_of(path):
    return path.name.removesuffix(".json.gz")


def check_words(submit, trace, changes, requests):
    """Each buffer's address is whatever its first word says. It must be the start of a buffer."""
    recorded = np.array([int(word, 16) for word in trace["commands"]["words"]], np.uint64)
    addresses = {name: set(indices) for name, indices in trace["commands"]["addresses"].items()}
    for index, word, *buffer in changes:
        recorded[index] = int(word, 16)
        for name, indices in addresses.items():
            indices.add(index) if [name] == buffer else indices.discard(index)
    words = np.frombuffer(submit["COMMANDS"], np.uint64, len(recorded)).copy()
    bases = {}
    for name, indices in addresses.items():
        if indices:
            first = min(indices)
            bases[name] = (words[first] & VALUE_BITS) - (recorded[first] & VALUE_BITS)
            words[list(indices)] -= bases[name]
            assert (0, int(bases[name] >> VALUE_SHIFT)) in requests.buffers, name
    assert len(set(bases.values())) == len(bases), "two buffers are one"
    wrong = np.flatnonzero(words != recorded)
    assert not wrong.size, [f"{i}: {words[i]:016x}, not {recorded[i]:016x}" for i in wrong[:5]]
    return {name: int(base >> VALUE_SHIFT) for name, base in bases.items()}


def check_tasks(submit, trace, bases):
    recorded = [row for row in trace["tasks"]["rows"] if any(row)]
    tasks = np.frombuffer(submit["TASKS"], relocate.TASK, len(recorded)).copy()
    start = int(tasks["regcmd_addr"][0]) - recorded[0][-1]
    assert bases.get(trace["tasks"]["regcmd_buffer"], start) == start
    tasks["regcmd_addr"] -= start
    assert [list(row) for row in tasks.tolist()] == recorded
    assert not any(submit["TASKS"][tasks.nbytes :]), "there are more tasks"


def set_inputs(case, given):
    buffers = [c.create_string_buffer(entry["size"]) for entry in given]
    inputs = [
        rknn_client.Input(
            entry["index"], c.addressof(buffer), entry["size"], entry["pass_through"],
            entry["type"], entry["fmt"],
        )
        for entry, buffer in zip(given, buffers, strict=True)
    ]  # fmt: skip
    return lib.rknn_inputs_set(
        case.context, len(inputs), (rknn_client.Input * len(inputs))(*inputs)
    )


def get_outputs(case):
    outputs = (rknn_client.Output * case.output_count)(*[(1,)] * case.output_count)
    case.call("rknn_outputs_get", len(outputs), outputs, None)
    case.call("rknn_outputs_release", len(outputs), outputs)


def as_read(npu, requests):
    submits = [request for request in requests if request["op"] == "SUBMIT"]
    return [(relocate.as_the_kernel_reads(npu, each), each["timeout"]) for each in submits]


def check_calls(trace, npu, requests):
    """Each inference is whole here, and has no more requests than the vendor's run and get."""
    calls = trace["calls"]
    given = next(call["inputs"] for call in calls if call["call"] == "rknn_inputs_set")
    get = next(call["driver"] for call in calls if call["call"] == "rknn_outputs_get")
    runs = 0
    with Case(trace["case"]) as case:
        for call in calls:
            if call["call"] == "rknn_set_core_mask":
                code = lib.rknn_set_core_mask(case.context, call["core_mask"])
                assert (code == 0) == (call["ret"] == 0), call
            if call["call"] != "rknn_run":
                continue
            requests.take()
            assert set_inputs(case, given) == 0
            case.call("rknn_run", None)
            get_outputs(case)
            ours = requests.take()
            assert as_read(npu, ours) == as_read(npu, call["driver"])
            assert len(ours) <= len(call["driver"]) + len(get), [each["op"] for each in ours]
            if runs == 0:
                first = next(request for request in ours if request["op"] == "SUBMIT")
                check_tasks(first, trace, check_words(first, trace, [], requests))
            runs += 1
        for variant in trace["inputs"]:
            if variant.get("changed_words") is not None:
                assert set_inputs(case, variant["given"]) == 0, variant["given"]
                requests.take()
                case.call("rknn_run", None)
                check_words(requests.submits()[0], trace, variant["changed_words"], requests)
    assert runs >= 2


def check_zero_copy(trace, requests):
    recorded = trace["zero_copy"]
    if "died" in recorded:
        return
    sizes = [call["size"] for call in recorded["calls"] if call["call"] == "rknn_create_mem"]
    binds = [call for call in recorded["calls"] if call["call"] == "rknn_set_io_mem"]
    run = [call for call in recorded["calls"] if call["call"] == "rknn_run"][-1]
    with Case(trace["case"]) as case:
        # For one input of two bytes, the native attribute and so the recording say one.
        memories = [lib.rknn_create_mem(case.context, max(size, 2)) for size in sizes]
        for number, (memory, bind) in enumerate(zip(memories, binds, strict=True)):
            is_input = number < case.input_count
            query = rknn_client.NATIVE_INPUT_ATTR if is_input else rknn_client.NATIVE_OUTPUT_ATTR
            attr = case.attr(query, bind["attr"]["index"])
            attr.type, attr.pass_through = bind["attr"]["type"], bind["attr"]["pass_through"]
            case.call("rknn_set_io_mem", memory, c.byref(attr))
        case.call("rknn_run", None)
        check_words(requests.submits()[0], trace, recorded["changed_words"], requests)
        case.call("rknn_run", None)
        ours = requests.take()
        assert len(ours) <= len(run["driver"]), [each["op"] for each in ours]
        for memory in memories:
            case.call("rknn_destroy_mem", memory)


def check_traces(soc):
    requests = Trace()
    faults = []
    for path in TRACES:
        if corpus_rows()[name_of(path)]["soc"] != soc:
            continue
        trace = json.loads(gzip.decompress(path.read_bytes()))
        npu = relocate.NPUS["RKNPU v2" if soc == "rk3588" else "RKNPU lite"]
        try:
            check_calls(trace, npu, requests)
            check_zero_copy(trace, requests)
        except (AssertionError, rknn_client.Refused):
            faults.append(f"{trace['case']}: {traceback.format_exc()}")
    assert not faults, "\n".join(faults)


class Traces(unittest.TestCase):
    def test_every_trace(self):
        self.assertGreater(len(TRACES), 40)
        for soc in sorted({corpus_rows()[name_of(path)]["soc"] for path in TRACES}):
            with self.subTest(soc):
                on_board(check_traces, soc, soc=soc, options="instant", traced=True)


if __name__ == "__main__":
    unittest.main()
