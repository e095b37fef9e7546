"""Builds the compiled modules. LCSREC_CHECKED=1 adds bounds checks, ASan and UBSan."""

import os
import sys
import sysconfig

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

CHECKED = os.environ.get("LCSREC_CHECKED") == "1"
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"] if CHECKED else []
# Fused multiply-add would round scores differently on each instruction set.
FLAGS = ["-ffp-contract=off", "-fno-strict-aliasing", "-fno-math-errno", *SANITIZERS]
FLAGS += ["-O1", "-g1", "-fno-wrapv"] if CHECKED else ["-O3", "-g0", "-funroll-loops", "-fno-wrapv"]

AVX2 = ["-mavx2", "-mbmi", "-mbmi2", "-mpopcnt"]
AVX512 = [*AVX2, "-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl"]

MODULES: dict[str, list[str]] = {"_kernels._baseline": []}
if sysconfig.get_platform().endswith(("x86_64", "amd64")):
    MODULES |= {"_kernels._avx2": AVX2, "_kernels._avx512": AVX512}
PLAIN = "_arrays", "_cpu", "_fading", "_knn", "_objects", "_rows", "_texts", "_twins", "_updates"
MODULES |= {f"_kernels.{name}": [] for name in PLAIN}
MODULES["_lcs"] = []


class BuildWithZig(build_ext):
    """For Windows. The kernels need GCC's vector types, which Microsoft's compiler lacks, and
    MinGW's GCC misaligns them on the stack. Zig's Clang has neither fault, and pip installs it.
    """

    def build_extension(self, extension: Extension) -> None:
        target = self.get_ext_fullpath(extension.name)
        os.makedirs(os.path.dirname(target), exist_ok=True)
        os.makedirs(self.build_temp, exist_ok=True)
        stem = os.path.join(self.build_temp, extension.name)
        zig = [sys.executable, "-m", "ziglang", "cc", "-target", "x86_64-windows-gnu"]
        flags = [f"-D{name}={value}" for name, value in extension.define_macros]
        flags += [f"-I{folder}" for folder in self.include_dirs + extension.include_dirs]
        flags += extension.extra_compile_args
        self.spawn([*zig, *flags, "-c", *extension.sources, "-o", f"{stem}.obj"])
        # Linking is a step of its own, or Zig would build its runtime for each instruction set.
        flags = [f"-L{folder}" for folder in self.library_dirs if os.path.isdir(folder)]
        flags += ["-lpython{}{}".format(*sys.version_info), f"-Wl,--out-implib,{stem}.lib"]
        self.spawn([*zig, "-O3", "-s", "-shared", f"{stem}.obj", *flags, "-o", target])


extensions = [
    Extension(
        f"lcsrec.{name}",
        [f"lcsrec/{name.replace('.', '/')}.pyx"],
        include_dirs=[numpy.get_include()],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION")],
        extra_compile_args=FLAGS + instruction_flags,
        extra_link_args=SANITIZERS,
    )
    for name, instruction_flags in MODULES.items()
]

setup(
    ext_modules=cythonize(
        extensions,
        build_dir="build/checked" if CHECKED else "build/cython",
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
        },
    ),
    cmdclass={"build_ext": BuildWithZig} if sysconfig.get_platform() == "win-amd64" else {},
    options={"build_ext": {"parallel": os.cpu_count()}},
)
