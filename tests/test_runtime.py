"""The cache of compiled models, the runtimes, and the choice of device."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from threading import Barrier, BrokenBarrierError

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from dla_cli.errors import UsageError
from dla_cli.runtime import devices, store
from dla_cli.runtime.graphs import _openvino, compiled, interpreted
from dla_cli.runtime.store import cached, made_with

WEIGHTS = np.random.default_rng(0).normal(size=(64, 64)).astype(np.float32)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("DLA_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "compiled"


def never():
    raise AssertionError("it was made again")


def product():
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, ["n", 64]) for name in "xy")
    node, weights = helper.make_node("MatMul", ["x", "w"], ["y"]), numpy_helper.from_array(WEIGHTS, "w")
    graph = helper.make_graph([node], "product", [x], [y], [weights])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8).SerializeToString()


def test_an_entry_is_made_once_for_each_key():
    assert [cached(key, key.encode) for key in "ab"] == [b"a", b"b"]
    assert [cached(key, never) for key in "ab"] == [b"a", b"b"]


@pytest.mark.parametrize("damage", [lambda old: b"", lambda old: old[:-1], lambda old: old[:-1] + b"?"])
def test_a_damaged_entry_is_made_again(folder, damage):
    cached("key", lambda: b"first")
    (file,) = folder.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert cached("key", lambda: b"second") == cached("key", never) == b"second"


def test_what_was_used_longest_ago_makes_room(folder, monkeypatch):
    monkeypatch.setattr(store, "MAX_BYTES", 2500)
    for key in "ab":
        cached(key, lambda: bytes(1000))
    for name in (".0123456789abcdef.123", "the user's own"):
        (folder / name).write_bytes(bytes(1000))
    for file in folder.iterdir():
        os.utime(file, (1, 1))
    cached("a", never)
    cached("c", lambda: bytes(1000))
    assert len(list(folder.iterdir())) == 3 and (folder / "the user's own").exists()
    assert cached("a", never) == cached("c", never) == bytes(1000)


def test_a_cache_that_cannot_be_written_is_still_read(monkeypatch):
    def refuse(*arguments):
        raise PermissionError

    cached("old", lambda: b"old")
    monkeypatch.setattr(store, "write_atomically", refuse)  # permissions do not stop root
    monkeypatch.setattr(Path, "touch", refuse)
    assert (cached("old", never), cached("new", lambda: b"new")) == (b"old", b"new")


def test_a_cache_folder_that_cannot_be_made_is_done_without():
    Path("cache").write_text("in the way")
    assert compiled("key", product)(WEIGHTS)[0].shape == (64, 64)


def test_makers_of_one_entry_at_once_each_get_it_whole(folder):
    together, content = Barrier(4), bytes(range(256)) * 4000

    def make():
        together.wait(30)
        return content

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: cached("key", make), range(4))) == {content}
    assert cached("key", lambda: content) == content and len(list(folder.iterdir())) == 1


def test_the_key_follows_our_code_and_the_libraries(tmp_path, monkeypatch):
    source = tmp_path / "package" / "edges.py"
    source.parent.mkdir()
    keys = set()
    for text, version in (("one", "1"), ("two", "1"), ("two", "2")):
        source.write_text(text)
        monkeypatch.setattr(store, "version", lambda name, version=version: version)
        keys.add(made_with.__wrapped__(str(source.parent)))
    assert len(keys) == 3


@pytest.mark.parametrize(
    ("opener", "error"),
    [(compiled, 0.3), (lambda key, build: compiled(key, build, exact=True), 1e-4), (interpreted, 1e-4)],
)
def test_a_graph_takes_any_shape_from_several_threads(opener, error):
    opener("key", product)
    graph, inputs = opener("key", never), [WEIGHTS[:rows] for rows in range(1, 40)]
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(graph, inputs))
    for x, (y,) in zip(inputs, results, strict=True):
        np.testing.assert_allclose(y, x @ WEIGHTS, atol=error)
        assert np.array_equal(y, graph(x)[0])


def test_a_graphs_first_run_is_alone_and_later_ones_overlap(monkeypatch):
    graph, request = compiled("key", product), _openvino()[0].InferRequest
    infer, meeting, met = request.infer, Barrier(2), []

    def waiting_for_the_other(*arguments, **options):
        with suppress(BrokenBarrierError):
            met.append(meeting.wait(seconds))
        return infer(*arguments, **options)

    monkeypatch.setattr(request, "infer", waiting_for_the_other)
    for seconds, expected in ((1, 0), (60, 2)):  # noqa: B007
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(graph, [WEIGHTS] * 2))
        assert len(met) == expected
        meeting.reset()


@pytest.mark.parametrize(("built_for", "count", "expected"), [("cuda", 1, True), ("cuda", 0, False), ("", 1, False)])
def test_a_gpu_needs_a_device_and_a_torch_for_it(monkeypatch, built_for, count, expected):
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(devices, "_torch_has", lambda backend: backend == built_for)
    monkeypatch.setattr(devices, "_cuda_devices", lambda: count)
    assert devices._may_have_gpu() is expected


def test_a_named_device_is_torchs_to_judge():
    assert [devices.choose_device(name) for name in ("cpu:0", "meta")] == ["cpu", "meta"]
    with pytest.raises(UsageError, match="there is no device 'cuda:99'"):
        devices.choose_device("cuda:99")


def test_a_key_is_the_same_with_the_headless_build_of_ultralytics(monkeypatch):
    def key_with(installed):
        def version(name):
            if name not in ("torch", installed):
                raise metadata.PackageNotFoundError(name)
            return "1.0"

        monkeypatch.setattr(metadata, "version", version)
        return made_with.__wrapped__("detect", "ultralytics")

    assert key_with("ultralytics-opencv-headless") == key_with("ultralytics")
