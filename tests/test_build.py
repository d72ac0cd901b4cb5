"""A user's compiler flags do not change the arithmetic."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

BUILD = f"""
import runpy, setuptools
command = runpy.run_path({str(Path(__file__).parent.parent / "setup.py")!r})["BuildKernels"]
probe = setuptools.Extension("probe", ["probe.c"])
setuptools.setup(ext_modules=[probe], cmdclass={{"build_ext": command}}, script_args=["build_ext", "-i"])
"""
LOAD = """
import ctypes, glob, sys
probe = ctypes.CDLL(glob.glob("./probe*.so")[0])
print(sys.float_info.min / 2 > 0, probe.is_nan(ctypes.c_double(float("nan"))))
"""


@pytest.mark.parametrize("flags", ["-ffast-math", "-Ofast", "-funsafe-math-optimizations -ffinite-math-only"])
def test_fast_math_neither_flushes_subnormals_nor_loses_nan(tmp_path, flags):
    (tmp_path / "probe.c").write_text("int is_nan(double x) { return x != x; }")
    subprocess.run(
        [sys.executable, "-c", BUILD], cwd=tmp_path, env=os.environ | {"CFLAGS": flags}, check=True
    )
    assert subprocess.check_output([sys.executable, "-c", LOAD], cwd=tmp_path, text=True) == "True 1\n"
