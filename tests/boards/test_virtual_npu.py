"""The virtual NPU, as a program of someone else's sees it. The numbers are the kernel's."""

import errno
import fcntl
import mmap
import os
import stat
import struct
import unittest
from pathlib import Path

from rig import on_board

ACTION, SUBMIT, OLD_CREATE = 0xC0086440, 0xC0686441, 0xC0286442
MEM_MAP, DESTROY, SYNC = 0xC0106443, 0xC0106444, 0xC0206445
FLINK, HANDLE_TO_FD, FD_TO_HANDLE, PARTIAL_SYNC = 0xC008640A, 0xC00C642D, 0xC00C642E, 0x40106202
CACHEABLE, KERNEL_MAPPING = 2, 8
TO_DEVICE, FROM_DEVICE = 1, 2
PIPELINE_DONE = 0x300
ATOM = 16


def send(fd, request, layout, *fields):
    return struct.unpack(layout, fcntl.ioctl(fd, request, struct.pack(layout, *fields)))


def error_of(call, *arguments, **options):
    try:
        call(*arguments, **options)
    except OSError as error:
        return error.errno
    return 0


class Buffer:
    def __init__(self, fd, flags=CACHEABLE):
        self.fd = fd
        created = send(fd, OLD_CREATE, "IIQQQQ", 0, flags, 100, 0, 0, 0)
        self.handle, _, self.size, self.object, self.address, _ = created
        offset = send(fd, MEM_MAP, "IIQ", self.handle, 0, 0)[2]
        self.bytes = mmap.mmap(self.export(), self.size)
        assert offset >= 1 << 32

    def export(self):
        return send(self.fd, HANDLE_TO_FD, "IIi", self.handle, os.O_RDWR, -1)[2]

    def sync(self, direction, size=None):
        send(self.fd, SYNC, "IIQQQ", direction, 0, self.object, 0, size or self.size)

    def write(self, data):
        self.bytes[: len(data)] = data
        self.sync(TO_DEVICE)


def copying_task(source, target):
    """The RK3588's pipeline, with all its stages skipped, on one pixel of 16 int8."""
    registers = {
        0x400C: 0x1E5, 0x4020: target, 0x4024: ATOM, 0x403C: 0x000F000F, 0x4040: 0x53,
        0x4050: 0x2, 0x4058: 0xF, 0x4060: 0x53, 0x4070: 0x383, 0x4084: 1, 0x40C0: ATOM,
        0x5014: 0xF, 0x5018: source, 0x5034: 1, 0x5044: 0x7801,
    }  # fmt: skip
    words = [(0x100 << (at >> 12) | 1) << 48 | value << 16 | at for at, value in registers.items()]
    return [*words, 0, 0x0101 << 48 | 0x14, 0x0041 << 48, 0x0081 << 48 | 0x18 << 16 | 0x8]


class Copier:
    def __init__(self):
        self.fd = os.open("/dev/dri/card0", os.O_RDWR)
        self.source, self.target, self.commands = (Buffer(self.fd) for _ in range(3))
        self.tasks = Buffer(self.fd, CACHEABLE | KERNEL_MAPPING)

    def submit(self, source=None, tasks=None, start=0, count=1, mask=0, done=PIPELINE_DONE):
        words = copying_task(source or self.source.address, self.target.address)
        self.commands.write(struct.pack(f"{len(words)}Q", *words))
        record = 0, 0, 0x18, done, 0x1FFFF, 0, len(words) - 4, 0, self.commands.address
        self.tasks.write(struct.pack("8IQ", *record))
        fields = 5, 6000, start, count, 0, 0, tasks or self.tasks.object, 0, 0, 0, 0, mask, -1
        send(self.fd, SUBMIT, "5IiQIIQqIi10I", *fields, *[start, count] * 5)


def check_caches():
    copier, data = Copier(), bytes(range(1, ATOM + 1))
    copier.source.bytes[:ATOM] = data
    copier.submit()
    copier.target.sync(FROM_DEVICE)
    assert copier.target.bytes[:ATOM] == bytes(ATOM)

    copier.source.sync(TO_DEVICE)
    copier.submit()
    assert copier.target.bytes[:ATOM] != data
    fcntl.ioctl(copier.target.export(), PARTIAL_SYNC, struct.pack("QII", 1, 0, ATOM))
    assert copier.target.bytes[:ATOM] == data


def check_jobs():
    copier = Copier()
    submit = copier.submit
    assert error_of(submit, source=copier.source.address + copier.source.size) == errno.ETIMEDOUT
    assert error_of(submit, done=0xC00) == errno.ETIMEDOUT
    assert error_of(submit, tasks=copier.source.object) == errno.EFAULT
    assert error_of(submit, tasks=1234) == errno.EFAULT
    assert error_of(submit, start=copier.tasks.size // 40) == errno.EFAULT
    assert [error_of(submit, mask=mask) for mask in (4, 5, 8)] == [0, errno.EINVAL, errno.EINVAL]
    assert error_of(submit, count=0) == errno.EINVAL


def check_buffers():
    fd = os.open("/dev/dri/renderD128", os.O_RDWR)
    assert send(fd, ACTION, "II", 0, 0)[1] == 0x46495245
    assert error_of(send, fd, ACTION, "II", 20, 0) == errno.EINVAL
    buffer = Buffer(fd)
    assert buffer.size == mmap.PAGESIZE and send(fd, FLINK, "II", buffer.handle, 0)[1] > 0
    assert send(fd, FD_TO_HANDLE, "IIi", 0, 0, buffer.export())[0] == buffer.handle
    assert error_of(Buffer(fd, flags=0).sync, TO_DEVICE) == errno.EINVAL
    assert error_of(buffer.sync, TO_DEVICE, buffer.size + 1) == errno.EINVAL
    send(fd, DESTROY, "IIQ", buffer.handle, 0, 0)
    assert error_of(buffer.sync, TO_DEVICE) == errno.EFAULT

    os.environ["VIRTUAL_NPU_FAULT"] = "no-memory:2, interrupt"
    assert [error_of(Buffer, fd) for _ in range(4)] == [errno.EINTR, 0, errno.ENOMEM, 0]


def check_files():
    assert Path("/proc/device-tree/compatible").read_bytes().endswith(b"rockchip,rv1106\0")
    assert stat.S_ISCHR(os.stat("/dev/rknpu").st_mode) and not os.path.exists("/dev/dri")
    assert os.listdir("/dev/rk_dma_heap") == ["rk-dma-heap-cma"]


def check_there_is_no_board():
    assert not os.path.exists("/dev/dri")


class VirtualNpu(unittest.TestCase):
    def test_the_cpu_and_the_npu_see_each_other_only_after_a_sync(self):
        self.assertEqual(on_board(check_caches), "")

    def test_wrong_jobs_fail_and_are_explained(self):
        log = on_board(check_jobs)
        for cause in ("outside every buffer", "never raises", "KERNEL_MAPPING", "no live buffer"):
            self.assertIn(cause, log)

    def test_buffers(self):
        on_board(check_buffers)

    def test_the_files_of_a_small_board(self):
        on_board(check_files, soc="rv1106")

    def test_a_wrong_setting_is_named(self):
        for name, value in (("soc", "rk3399"), ("driver", "pci"), ("options", "fast")):
            log = on_board(check_there_is_no_board, **{name: value})
            self.assertRegex(log, f"^virtual NPU: VIRTUAL_NPU_{name.upper()} .*'{value}'")


if __name__ == "__main__":
    unittest.main()
