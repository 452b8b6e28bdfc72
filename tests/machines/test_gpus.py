"""Machines unlike ours: an old driver, an old card, no compiler, an OpenCV of the user's own."""

import ctypes
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import cv2
import pytest
import torch

from posvc.backbones.load import load_backbone
from posvc.checks.doctor import examine
from posvc.errors import PosvcError
from posvc.extraction.choices import choose_once
from posvc.flow import backends
from posvc.flow.backends import resolve_backend
from posvc.machine import gpus
from posvc.machine.gpus import Card, Driver, gpu_problem
from posvc.settings.backbones import BackboneSettings
from posvc.settings.load import load_config

K80, P100, V100 = Card("K80", (3, 7)), Card("P100", (6, 0)), Card("V100", (7, 0))
A100, L4, B200 = Card("A100", (8, 0)), Card("L4", (8, 9)), Card("B200", (10, 0))
CODE = {
    None: "",
    "12.6": "sm_50 sm_60 sm_70 sm_75 sm_80 sm_86 sm_90",
    "12.8": "sm_75 sm_90a compute_90",
    "13.0": "sm_75 sm_80 sm_86 sm_90 sm_100 sm_120",
}
# The calls of cuda.h that posvc makes, answered for one V100 under a driver for CUDA 12.2.
LIBCUDA = """
#include <stdlib.h>
#include <string.h>
int cuInit(unsigned flags) { return atoi(getenv("STATUS")); }
int cuDriverGetVersion(int *version) { *version = 12020; return 0; }
int cuGetErrorString(int error, const char **text) { *text = "driver mismatch"; return 0; }
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
int cuDeviceGet(int *device, int index) { *device = 5; return 0; }
int cuDeviceGetName(char *name, int size, int device) { strcpy(name, "Tesla V100"); return 0; }
int cuDeviceGetAttribute(int *value, int which, int device) {
    *value = device != 5 ? -1 : which == 75 ? 7 : which == 76 ? 0 : -1;
    return 0;
}
"""


@pytest.fixture
def machine(monkeypatch, tmp_path):
    """Pretend to have these cards, a driver for `cuda`, a torch built for `built`, and gcc."""

    def pretend(cuda, *cards, built="13.0"):
        for module in (gpus, backends):
            monkeypatch.setattr(module, "find_driver", lambda: Driver(cuda, cards))
        starts = bool(built) and float(built) < cuda[0] + 1
        monkeypatch.setattr(torch.version, "cuda", built)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: starts)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(cards))
        monkeypatch.setattr(torch.cuda, "get_arch_list", CODE[built].split)

    (tmp_path / "gcc").touch(0o755)
    (tmp_path / "Python.h").touch()
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.delenv("TRITON_INTERPRET", raising=False)
    monkeypatch.setattr(backends, "sysconfig", SimpleNamespace(get_config_var=lambda _: tmp_path))
    monkeypatch.setattr(backends, "find_spec", lambda name: name)
    monkeypatch.setattr(cv2, "cuda", SimpleNamespace())
    return pretend


@pytest.fixture(scope="module")
def libcuda(tmp_path_factory):
    if not shutil.which("cc"):
        pytest.skip("no C compiler")
    path = tmp_path_factory.mktemp("driver") / "libcuda.so.1"
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", path]
    subprocess.run(command, input=LIBCUDA, text=True, check=True)
    return path


@pytest.mark.parametrize(
    "status, visible, expected",
    [
        (0, "0", Driver((12, 2), (Card("Tesla V100", (7, 0)),))),
        (803, "0", Driver((12, 2), (), "error 803: driver mismatch")),
        (803, "", None),
        (100, "0", None),  # a login node that has the driver's files
        (34, "0", None),  # the toolkit's stub
    ],
)
def test_the_driver_is_read_through_its_c_interface(
    libcuda, monkeypatch, status, visible, expected
):
    library = ctypes.CDLL(str(libcuda))
    monkeypatch.setattr(ctypes, "CDLL", lambda name: library)
    monkeypatch.setenv("STATUS", str(status))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert gpus.find_driver() == expected
    if expected is None:
        assert gpu_problem() is None
    elif expected.error:
        assert "does not start (error 803: driver mismatch)" in gpu_problem()


@pytest.mark.parametrize(
    "cuda, card, built",
    [
        ((13, 0), L4, "13.0"),
        ((12, 2), V100, "12.6"),
        ((13, 0), V100, "12.6"),
        ((13, 0), B200, "12.8"),
    ],
)
def test_a_gpu_that_works_is_no_problem(machine, cuda, card, built):
    machine(cuda, card, built=built)
    assert gpu_problem() is None and gpus.gpu_works()


@pytest.mark.parametrize(
    "cuda, cards, built, fault, cure",
    [
        ((12, 4), [A100], "13.0", "driver is too old", "torch==2.14.1+cu126"),
        ((12, 2), [V100], "13.0", "goes up to 12.2", "torchvision==0.29.1+cu126"),
        ((13, 0), [V100], "13.0", "no code for the V100", "/whl/cu126\n"),
        ((13, 0), [A100, V100], "13.0", "no code for the V100", "/whl/cu126\n"),
        ((12, 8), [B200], "13.0", "driver is too old", "torch==2.11.0+cu128"),
        ((13, 1), [B200], "12.6", "no code for the B200", "/whl/cu130\n"),
        ((13, 0), [A100], None, "without CUDA", "/whl/cu130\n"),
        ((11, 4), [V100], "13.0", "driver is too old", "updated to 525"),
        ((11, 4), [K80], "13.0", "driver is too old", "No build of torch"),
    ],
)
def test_an_unusable_gpu_gets_the_build_that_fits(machine, cuda, cards, built, fault, cure):
    machine(cuda, *cards, built=built)
    assert fault in gpu_problem() and cure in gpu_problem()
    assert not gpus.gpu_works()


def test_a_backbone_stays_off_a_card_that_torch_has_no_code_for(machine):
    machine((13, 0), V100)
    assert load_backbone(BackboneSettings("flow_histograms"), "float32").device.type == "cpu"


def test_auto_is_not_chosen_until_the_gpu_works(machine, tmp_path):
    def choose():
        path = tmp_path / "backend.json"
        return choose_once(
            path, path.parent, "backend", lambda: resolve_backend("auto", False), lambda _: None
        )

    machine((12, 4), A100)
    with pytest.raises(PosvcError, match="use_gpu=false"):
        choose()
    machine((12, 4), A100, built="12.6")
    assert choose() == "triton"


@pytest.mark.parametrize("use_gpu", [True, False])
def test_doctor_stops_at_an_old_driver_unless_the_user_wants_no_gpu(machine, use_gpu):
    machine((12, 4), A100)
    sections = dict(examine(load_config({"use_gpu": use_gpu}), with_datasets=True))
    gpu, (*_, auto) = next(sections["Machine"]), sections["Flow backends"]
    assert "+cu126" in gpu.text and gpu.blocks == use_gpu
    assert (auto.text == "takes cpu here") == (not use_gpu)


@pytest.mark.parametrize(
    "card, median, expected",
    [(A100, False, "triton"), (P100, False, "opencv-cuda"), (A100, True, "cpu")],
)
def test_auto_takes_the_first_backend_that_can(machine, card, median, expected):
    machine((12, 4), card, built="12.6")
    cv2.cuda.OpticalFlowDual_TVL1, cv2.cuda.getCudaEnabledDeviceCount = ..., lambda: 1
    assert resolve_backend("auto", median) == expected


@pytest.mark.parametrize(
    "card, missing, reason",
    [(A100, "gcc", "no gcc or clang"), (A100, "Python.h", "python3-dev"), (P100, "", "too old")],
)
def test_auto_passes_over_a_triton_that_cannot_compile(machine, tmp_path, card, missing, reason):
    machine((12, 4), card, built="12.6")
    if missing:
        (tmp_path / missing).unlink()
    with pytest.warns(UserWarning, match=reason):
        assert resolve_backend("auto", median=False) == "cpu"


def test_a_compiler_named_in_cc_must_exist(machine, monkeypatch):
    machine((13, 0), A100)
    monkeypatch.setenv("CC", "icx")
    with pytest.raises(PosvcError, match="there is no icx"):
        resolve_backend("triton", median=False)


def printed(*arguments, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    done = subprocess.run(
        [sys.executable, *arguments],
        env=environment,
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    return done.stdout


def test_an_opencv_on_pythonpath_is_used_in_place_of_pips(tmp_path):
    (tmp_path / "cv2.py").write_text(
        "class cuda:\n    OpticalFlowDual_TVL1 = ...\n    getCudaEnabledDeviceCount = lambda: 1\n"
    )
    code = "import posvc.flow.backends as b; print(b.backend_problem('opencv-cuda', False))"
    assert printed("-c", code, PYTHONPATH=tmp_path) == "None\n"


@pytest.mark.slow
@pytest.mark.skipif(not str(torch.version.cuda).startswith("13"), reason="torch is not for CUDA 13")
def test_doctor_with_the_real_torch_on_an_old_driver(libcuda):
    variables = {"LD_LIBRARY_PATH": libcuda.parent, "STATUS": 0, "CUDA_VISIBLE_DEVICES": 0}
    report = printed("-m", "posvc", "doctor", **variables)
    assert "driver is too old" in report and report.count("whl/cu126") == 1
