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
AVX2 = ["-mavx2", "-mbmi", "-mbmi2", "-mfma", "-maes"]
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


class Source(NamedTuple):
    kind: str
    name: str
    file: Path
    header: Path | None = None
    """What a C file that serves many hashes includes."""

    def is_built_for(self, instruction_set: str) -> bool:
        text = (self.header or self.file).read_text()
        return instruction_set not in ON_REQUEST or f"Also built for {instruction_set}." in text


class Unit(NamedTuple):
    source: Source
    instruction_set: str

    @property
    def suffix(self) -> str:
        return self.instruction_set.replace("-", "_")

    @property
    def symbol(self) -> str:
        return f"assay_{'step_' * (self.source.kind == 'steps')}{self.source.name}_{self.suffix}"


def sources() -> list[Source]:
    found = [Source("headers", "headers", NATIVE / "headers.c")]
    for name in sorted({path.stem for path in HASHES.glob("*.[ch]")}):
        own = HASHES / f"{name}.c"
        default = (NATIVE / "default.c", own.with_suffix(".h"))
        found.append(Source("hashes", name, *([own] if own.exists() else default)))
    for header in sorted(HASHES.glob("steps/*.h"), key=lambda path: path.stem):
        found.append(Source("steps", header.stem, NATIVE / "step.c", header))
    return found


class BuildKernels(build_ext):
    def units(self) -> list[Unit]:
        target = subprocess.check_output([*self.compiler.compiler_so, "-dumpmachine"], text=True)
        return [
            Unit(source, instruction_set)
            for source in sources()
            for instruction_set in (X86_SETS if target.startswith("x86_64") else ["portable"])
            if source.is_built_for(instruction_set)
        ]

    def compile_unit(self, unit: Unit) -> str:
        macros = [("SYMBOL", unit.symbol)]
        if header := unit.source.header:
            macros.append(("HASH_HEADER", f'"{header.relative_to(HASHES)}"'))
        (built,) = self.compiler.compile(
            [str(unit.source.file)],
            output_dir=str(Path(self.build_temp, unit.symbol)),
            macros=macros,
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
        for kind in {unit.source.kind for unit in units}:
            lines = (
                f"BUILT({it.source.name}, {it.suffix})\n" for it in units if it.source.kind == kind
            )
            Path(self.build_temp, f"built_{kind}.h").write_text("".join(lines))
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
        extension("assay_kernels._ethash", "kernels/assay_kernels/ethash/module.c"),
        extension("assay_stratum._submits", "stratum/assay_stratum/submits.c"),
        extension("assay_validator._fingerprints", "validator/assay_validator/fingerprints.c"),
    ],
    include_package_data=False,  # pyproject.toml lists what a wheel needs
    cmdclass={"build_ext": BuildKernels},
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
