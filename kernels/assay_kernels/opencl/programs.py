"""Gathers a program's source and compiles it. The driver or pyopencl keeps binaries on disk."""

import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib.resources import files

import pyopencl as cl

from assay_kernels.compilations import note_compiled
from assay_kernels.device import DeviceError

HASHES = files("assay_kernels.hashes")
_INCLUDE = re.compile(r'^#include "(.+?)".*$', re.MULTILINE)

# Drivers print remarks even when all is well.
warnings.filterwarnings("ignore", category=cl.CompilerWarning)


@contextmanager
def device_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (cl.Error, OSError) as error:  # pyopencl writes to the cache directory
        raise DeviceError(f"{name} failed: {error}") from error


def _with_includes(text: str) -> str:
    """Paste the includes in, since drivers' caches do not notice when an included file changes."""
    return _INCLUDE.sub(lambda line: source_of(line[1]), text)


@cache
def source_of(path: str) -> str:
    text = _with_includes(HASHES.joinpath(path).read_text().replace("#pragma once", ""))
    guard = "INCLUDED_" + re.sub(r"\W", "_", path)
    return f"#ifndef {guard}\n#define {guard}\n{text}\n#endif\n"


def hash_source(kernel: str) -> str:
    if HASHES.joinpath(f"{kernel}.cl").is_file():
        return source_of(f"{kernel}.cl")
    if HASHES.joinpath(f"{kernel}.h").is_file():
        return source_of(f"{kernel}.h") + source_of("common/kernels.cl")
    raise DeviceError(f"this build of Assay has no OpenCL kernel named {kernel}")


def is_nvidia(device: cl.Device) -> bool:
    """Whether the compiler is NVIDIA's own, which understands inline PTX."""
    return "NVIDIA" in device.platform.vendor


def build_options(context: cl.Context, macros: Mapping[str, int]) -> tuple[str, ...]:
    options = [f"-D{name}={value}" for name, value in macros.items()]
    if is_nvidia(context.devices[0]):
        options.append("-DNVIDIA")
        if "MOST_REGISTERS" in macros:
            options.append(f"-cl-nv-maxrregcount={macros['MOST_REGISTERS']}")
    return "-cl-std=CL1.2", "-w", *options


def build(context: cl.Context, source: str, macros: Mapping[str, int]) -> cl.Program:
    return _compiled(context, source, build_options(context, macros))


@cache
def _compiled(context: cl.Context, source: str, options: tuple[str, ...]) -> cl.Program:
    program = cl.Program(context, source)
    program.build(list(options))
    note_compiled()
    return program
