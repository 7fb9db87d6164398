"""Compiles the benchmark models' kernels as strict OpenCL C 1.2 for an AMD GPU and for SPIR.

It needs clang and libclc of one version (on Debian 12: clang-15 and libclc-15), and no device.
"""

import argparse
import re
import shutil
import subprocess
import sys
from pathlib import Path

import ceras
from ceras.kernels.kernel import Kernel, program_source
from ceras.kernels.target import Target
from ceras.runtime import interpreter
from ceras.training.capacity import memory_for

sys.path.insert(0, str(Path(__file__).parents[1] / "benchmarks"))
from models import WORKLOADS

CLANG, LIBCLC, DEFAULT_GPU = "clang-15", "/usr/lib/clc", "gfx906"
GPU = Target(
    is_cpu=False,
    compute_units=40,
    vector_width=4,
    group_size=256,
    has_local_memory=True,
    has_much_local_memory=True,
)
STRICT = ["-x", "cl", "-cl-std=CL1.2", "-Xclang", "-cl-ext=-cl_khr_fp64,-cl_khr_fp16"]
# With no fp64, a literal without its `f` is a warning.
STRICT += ["-Werror", "-pedantic", "-Wno-pass-failed", "-O3", "-S", "-o", "-", "-"]


def kernels_of(name: str) -> list[Kernel]:
    """Those of a training step and of a prediction, found by asking for their memory."""
    kernels: dict[str, Kernel] = {}

    def plan(_: object, graph: object, updated: tuple[int, ...] = ()) -> object:
        made = interpreter.make_plan(GPU, graph, updated)
        kernels.update({launch.kernel.name: launch.kernel for launch in made.launches})
        return made

    interpreter.NumpyDevice.plan = plan
    model = WORKLOADS[name].build(ceras)
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    memory_for(model, "compile", True, None, None).planned(WORKLOADS[name].batch_size)
    model.estimate_memory(1, training=False)
    return list(kernels.values())


def library_for(gpu: str = DEFAULT_GPU, libclc: str = LIBCLC) -> Path:
    return Path(libclc, f"{gpu}-amdgcn-mesa-mesa3d.bc")


def what_is_missing(clang: str, library: Path) -> str | None:
    """Why these cannot compile for AMD, if they cannot."""
    if not shutil.which(clang):
        return f"There is no {clang}. Install it, or pass `--clang`."
    if not library.is_file():
        return f"There is no {library}. Install libclc, or pass `--libclc`."
    # The library may be of a later LLVM, whose code this clang cannot read.
    command = [clang, "-x", "ir", "-target", "amdgcn-mesa-mesa3d", "-nogpulib", "-emit-llvm"]
    trial = subprocess.run([*command, "-c", "-o", "-", str(library)], capture_output=True)
    if trial.returncode:
        return f"{clang} cannot read {library}. Install the libclc of its version."
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(WORKLOADS))
    parser.add_argument("--clang", default=CLANG)
    parser.add_argument("--gpu", default=DEFAULT_GPU)
    parser.add_argument("--libclc", default=LIBCLC)
    options = parser.parse_args()
    library = library_for(options.gpu, options.libclc)
    if missing := what_is_missing(options.clang, library):
        sys.exit(missing)
    amd = ["-target", "amdgcn-mesa-mesa3d", f"-mcpu={options.gpu}", "-nogpulib"]
    amd += ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", str(library), "-Wno-linker-warnings"]
    ceras.set_device("numpy")
    for name in options.names:
        source = program_source(kernels := kernels_of(name))
        *_, assembly = (
            subprocess.run(
                [options.clang, *target, *STRICT],
                input=source,
                stdout=subprocess.PIPE,
                text=True,
                check=True,
            ).stdout
            for target in (["-target", "spir64", "-emit-llvm"], amd)
        )
        reports = re.findall(
            r"; Kernel info:.*?; NumVgprs: (\d+).*?; ScratchSize: (\d+)", assembly, re.S
        )
        registers, spills = ([int(report[column]) for report in reports] for column in (0, 1))
        print(
            f"{name}: {len(kernels)} kernels compile; at most {max(registers)} vector registers; "
            f"{sum(map(bool, spills))} spill, at most {max(spills)} bytes a work-item",
            flush=True,
        )


if __name__ == "__main__":
    main()
