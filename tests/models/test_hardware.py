from types import SimpleNamespace

import pytest

from dragoman_models.engines.ctranslate2 import compute_type
from dragoman_models.hardware import usable_cores

V2 = {"proc/self/cgroup": "0::/pod/box"}
V1 = {"sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000"}
CPU = {"float32", "int8", "int8_float32"}
VOLTA = CPU | {"float16", "int8_float16"}
AMPERE = VOLTA | {"bfloat16", "int8_bfloat16"}


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, 16),
        (V2 | {"sys/fs/cgroup/pod/box/cpu.max": "max 100000"}, 16),
        (V2 | {"sys/fs/cgroup/pod/cpu.max": "250000 100000"}, 3),
        (V2 | {"sys/fs/cgroup/cpu.max": "50000 100000"}, 1),
        (V1 | {"sys/fs/cgroup/cpu/cpu.cfs_quota_us": "400000"}, 4),
        (V1 | {"sys/fs/cgroup/cpu/cpu.cfs_quota_us": "-1"}, 16),
    ],
)
def test_a_container_s_quota_limits_the_cores(tmp_path, monkeypatch, files, cores):
    monkeypatch.setattr("os.sched_getaffinity", lambda process: range(16), raising=False)
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    assert usable_cores(tmp_path) == cores


@pytest.mark.parametrize(
    ("precision", "float16_safe", "supported", "expected"),
    [
        ("int8", True, CPU, "int8_float32"),
        ("int8", True, AMPERE, "int8_float16"),
        ("int8", False, AMPERE, "int8_bfloat16"),
        ("int8", False, VOLTA, "int8_float32"),
        ("float16", True, CPU, "float32"),
        ("float32", True, AMPERE, "float32"),
    ],
)
def test_the_compute_type_is_the_fastest_safe_one(precision, float16_safe, supported, expected):
    manifest = SimpleNamespace(precision=precision, float16_safe=float16_safe)
    assert compute_type(manifest, supported) == expected
