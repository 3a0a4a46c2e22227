"""What the packages do to their process: its state, its memory and its other threads."""

import sys
import threading
import unittest

import numpy as np
import tiny_onnx
from helpers import DEMO, Case

PRELUDE = """
import ctypes, gc, os, sys
import numpy as np
import outcrop
from rknnlite.api import RKNNLite

class MallocInfo(ctypes.Structure):
    _fields_ = [("counts", ctypes.c_size_t * 10)]

mallinfo2 = ctypes.CDLL(None).mallinfo2
mallinfo2.restype = MallocInfo

def heap_bytes():
    sys._clear_type_cache()  # It fills up slowly, to a fixed size.
    counts = mallinfo2().counts
    return counts[4] + counts[7]  # Mapped blocks, and those in use in the arenas.

def start():
    runner = RKNNLite()
    assert runner.load_rknn(sys.argv[1]) == 0 and runner.init_runtime() == 0
    return runner
"""


class Process(Case):
    def measure(self, script, model):
        """Python's own objects come from malloc too, so that one count sees everything."""
        exact = {"PYTHONMALLOC": "malloc", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
        printed = self.in_new_process(PRELUDE + script, model, **exact)
        return [int(number) for number in printed.split()]

    def matrix_product(self, rows, size):
        weights = np.ones((size, size), np.float32)
        shape = [rows, size]
        return tiny_onnx.write(self.folder / "big.onnx", "MatMul", [shape], shape, constant=weights)

    def test_importing_changes_no_global_state_and_prints_nothing(self):
        script = """
            import atexit, gc, logging, os, signal, sys, threading, warnings, weakref
            import numpy as np

            def state():
                return (
                    [logging.getLevelName(level) for level in range(60)],
                    logging.getLoggerClass(), list(logging.root.handlers), logging.root.level,
                    sorted(logging.root.manager.loggerDict), list(warnings.filters),
                    dict(os.environ), list(sys.path), list(sys.meta_path), sys.excepthook,
                    [signal.getsignal(number) for number in signal.valid_signals()],
                    np.geterr(), np.get_printoptions(), gc.isenabled(), os.getcwd(), os.listdir(),
                    os.nice(0), atexit._ncallbacks(), os.listdir("/proc/self/task"),
                )

            before = state()
            import outcrop, rknn.api, rknnlite.api
            rknnlite.api.RKNNLite(verbose=True)
            assert state() == before, (before, state())
            with open("/proc/self/maps") as maps:
                assert "librknn" not in maps.read()
        """
        self.assertEqual(self.in_new_process(script), "")

    def test_ten_thousand_calls_do_not_grow_without_the_garbage_collector(self):
        script = """
gc.disable()
runner = start()
runner.rknn_log.logger.disabled = True
picture = np.zeros((1, 3, 4, 5))
instance = outcrop.load(sys.argv[1])
for count in (1000, 10_000):
    for _ in range(count):
        assert instance.run(picture)
        assert runner.inference([picture], data_format="nchw")
        assert runner.inference([picture[0, 0]]) is None
    print(heap_bytes())
"""
        model = tiny_onnx.identity(self.folder / "echo.onnx", [1, 3, 4, 5])
        before, after = self.measure(script, model)
        self.assertLess(after - before, 10_000)  # Less than a byte for each call.

    def test_objects_leave_nothing_whether_released_or_dropped(self):
        script = """
gc.disable()
for count in (20, 200):
    for _ in range(count):
        start().release()
        start()
    print(heap_bytes(), len(os.listdir("/proc/self/fd")))
"""
        heap, descriptors, later_heap, later_descriptors = self.measure(script, DEMO)
        self.assertLess(later_heap - heap, 10_000)
        self.assertEqual(later_descriptors, descriptors)

    def test_objects_that_load_one_file_share_its_weights(self):
        script = """
from outcrop._rknn_api import Handle, library
bare, api = Handle(), library()
print(heap_bytes())
assert api.rknn_init(bare, sys.argv[1].encode(), 0, 0, None) == 0
print(heap_bytes())
api.rknn_destroy(bare)
runners = []
for _ in range(3):
    runners.append(start())
    assert runners[-1].inference([np.ones((1, 1024))])[0][0, 0] == 1024
    print(heap_bytes())
runners[0].release()
assert runners[1].inference([np.ones((1, 1024))])[0][0, 0] == 1024
del runners
print(heap_bytes())
"""
        model = self.matrix_product(1, 1024)
        size = model.stat().st_size
        none, through_c, one, _, three, afterwards = self.measure(script, model)
        self.assertGreater(one - none, size)
        self.assertLess(one - through_c, size / 4)
        self.assertLess(three - one, size / 4)
        self.assertLess(afterwards - none, size / 4)

    def test_other_threads_go_on_during_a_run(self):
        runtime = self.start(self.matrix_product(1024, 1024)).rknn_runtime
        runtime.set_inputs([np.ones((1024, 1024), np.float32)])
        # Now no thread has to hand over the GIL, so the other one runs only if this one lets go.
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(1000)
        may_go, has_gone = threading.Event(), threading.Event()
        other = threading.Thread(target=lambda: may_go.wait() and has_gone.set())
        other.start()
        may_go.set()
        for _ in range(100):
            if not has_gone.is_set():
                runtime.run()
        self.assertTrue(has_gone.is_set())
        other.join()

    def test_a_forked_worker_runs_a_model_that_its_parent_has_run(self):
        script = """
picture = np.zeros((1, 28, 28, 1), np.uint8)
parent = start()
expected = parent.inference([picture])[0]
child = os.fork()
if child == 0:
    sys.exit(int(not np.array_equal(start().inference([picture])[0], expected)))
print(os.waitpid(child, 0)[1])
"""
        self.assertEqual(self.in_new_process(PRELUDE + script, DEMO, RKNN_THREADS="2"), "0\n")


if __name__ == "__main__":
    unittest.main()
