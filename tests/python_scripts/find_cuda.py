"""Finds CUDA's driver in one of the ways that programs do, and waits three times through it."""

import ctypes
import os
import sys

PER_THREAD = 2


def look_up(driver, name, version, flags=0):
    """The address that cuGetProcAddress gives, or None."""
    address, outcome = ctypes.c_void_p(), ctypes.c_int()
    driver.cuGetProcAddress_v2(name.encode(), ctypes.byref(address), version, ctypes.c_uint64(flags),
                               ctypes.byref(outcome))
    return address.value


def export_at(driver, address, *names):
    return [name for name in names if ctypes.cast(driver[name], ctypes.c_void_p).value == address]


def print_look_ups(driver):
    forms = ("cuCtxSynchronize", "cuCtxSynchronize_v2", "cuStreamQuery", "cuStreamQuery_ptsz", "cuGetProcAddress",
             "cuGetProcAddress_v2", "cuFutureFill")
    for name in ("cuCtxSynchronize", "cuStreamQuery", "cuGetProcAddress", "cuFutureFill", "cuNoSuchFunction"):
        for version in (11030, 12000, 13000):
            print([export_at(driver, look_up(driver, name, version, flags), *forms) for flags in (0, PER_THREAD)])
    # The test driver lacks the first of these, which Backstall knows.
    print([hasattr(driver, name) for name in ("cuGreenCtxDestroy", "cuFutureFill", "cuNoSuchFunction")])


def print_export_table(driver):
    table = ctypes.POINTER(ctypes.c_void_p)()
    driver.cuGetExportTable(ctypes.byref(table), bytes(16))
    with open("/proc/self/maps") as maps:
        for line in maps:
            start, end = (int(number, 16) for number in line.split()[0].split("-"))
            if start <= table[1] < end:
                print(line.split(maxsplit=5)[5].strip())


def main(way, library):
    driver = ctypes.CDLL(library)
    if way == "then-by-path":
        driver = ctypes.CDLL(os.environ["DRIVER_PATH"])
    context = ctypes.c_void_p()
    assert driver.cuInit(0) == 0
    assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    assert driver.cuCtxSetCurrent(context) == 0

    wait = driver.cuStreamSynchronize
    if way in ("look-up", "per-thread"):
        # As the runtime does, it gets cuGetProcAddress through that function itself.
        driver.cuGetProcAddress_v2 = ctypes.CFUNCTYPE(ctypes.c_int)(look_up(driver, "cuGetProcAddress", 13000))
        driver.cuGetProcAddress_v2.argtypes = None
        address = look_up(driver, "cuStreamSynchronize", 13000, PER_THREAD if way == "per-thread" else 0)
        wait = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(address)
    print([wait(None) for _ in range(3)])
    print_look_ups(driver)
    print_export_table(driver)


main(*sys.argv[1:])
