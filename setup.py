"""Builds the C extensions. That of the kernels has every hash once for each instruction set."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

HASHES = Path("kernels/assay_kernels/hashes")
NATIVE = Path("kernels/assay_kernels/native")

FLAGS = ["-std=gnu11", "-O2", "-g0", "-fno-strict-aliasing", "-fvisibility=hidden"]

# Each set includes those before it. native/registry.h asks the processor which it has.
AVX2 = ["-mavx2", "-mbmi", "-mbmi2", "-maes"]
AVX512 = ["-mavx512f", "-mavx512vl", "-mavx512bw", "-mavx512dq", "-mavx512vbmi", "-mgfni"]
X86_SETS = {
    "portable": [],
    "avx2": AVX2,
    "avx2-sha": [*AVX2, "-msha"],
    "avx2-vaes": [*AVX2, "-msha", "-mvaes"],
    "avx512": [*AVX2, "-msha", "-mvaes", *AVX512],
}
# Few sources gain from these, so one that does says "Also built for avx2-sha."
ON_REQUEST = {"avx2-sha", "avx2-vaes"}


class Unit(NamedTuple):
    kind: str
    name: str
    source: Path
    instruction_set: str

    @property
    def suffix(self) -> str:
        return self.instruction_set.replace("-", "_")


def sources() -> list[tuple[str, str, Path]]:
    found = [("HEADERS", "headers", NATIVE / "headers.c")]
    for name in sorted({path.stem for path in HASHES.glob("*.[ch]")}):
        own = HASHES / f"{name}.c"
        found.append(("HASH", name, own if own.exists() else NATIVE / "default.c"))
    return found


class BuildKernels(build_ext):
    def units(self) -> list[Unit]:
        target = subprocess.check_output([*self.compiler.compiler_so, "-dumpmachine"], text=True)
        return [
            Unit(kind, name, source, instruction_set)
            for kind, name, source in sources()
            for instruction_set in (X86_SETS if target.startswith("x86_64") else ["portable"])
            if instruction_set not in ON_REQUEST
            or f"Also built for {instruction_set}." in source.read_text()
        ]

    def compile_unit(self, unit: Unit) -> str:
        symbol = f"assay_{unit.name}_{unit.suffix}"
        (built,) = self.compiler.compile(
            [str(unit.source)],
            output_dir=str(Path(self.build_temp, symbol)),
            macros=[("SYMBOL", symbol), ("HASH_HEADER", f'"{unit.name}.h"')],
            include_dirs=[str(HASHES)],
            extra_postargs=FLAGS + X86_SETS[unit.instruction_set],
        )
        return built

    def build_extension(self, extension: Extension) -> None:
        if extension.name == "assay_kernels._native":
            self.add_kernels(extension)
        super().build_extension(extension)

    def add_kernels(self, extension: Extension) -> None:
        units = self.units()
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            extension.extra_objects = list(pool.map(self.compile_unit, units))
        listing = "".join(f"{unit.kind}({unit.name}, {unit.suffix})\n" for unit in units)
        Path(self.build_temp, "built.h").write_text(listing)
        extension.include_dirs.append(self.build_temp)
        self.force = True  # setuptools does not know that the objects have changed


def extension(name: str, source: str | Path) -> Extension:
    return Extension(
        name,
        [str(source)],
        include_dirs=[str(HASHES)],
        define_macros=[("Py_LIMITED_API", "0x030B0000")],
        extra_compile_args=FLAGS,
        py_limited_api=True,
    )


setup(
    ext_modules=[
        extension("assay_kernels._native", NATIVE / "module.c"),
        extension("assay_stratum._submits", "stratum/assay_stratum/submits.c"),
        extension("assay_validator._fingerprints", "validator/assay_validator/fingerprints.c"),
    ],
    include_package_data=False,  # pyproject.toml lists what a wheel needs
    cmdclass={"build_ext": BuildKernels},
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
