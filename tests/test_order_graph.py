"""The ordering inside ONNX Runtime."""

import os
from functools import cache

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from order_layouts import LAYOUTS, ids, page_of, random_layouts

from dla_cli.formats.page_json import read_pages
from dla_cli.order import order_page
from dla_cli.order.graph import order_model
from dla_cli.order.kinds import kind_of

ROWS = 300


@cache
def session(direction, opset=17):
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    model = order_model(direction, opset)
    onnx.checker.check_model(model, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def graph_order(page, opset=17):
    """The ids in the graph's order, with the blocks scattered among rows of junk."""
    blocks = sorted(page.blocks, key=lambda block: (block.label or "", str(block.id)))  # for boxes that coincide
    rows = np.sort(np.random.default_rng(0).choice(ROWS, len(blocks), replace=False))
    boxes, kinds = np.full((ROWS, 4), np.nan, np.float32), np.zeros(ROWS, np.int64)
    boxes[rows] = np.reshape([block.box for block in blocks], (-1, 4))
    kinds[rows] = [kind_of(block.label) for block in blocks]
    feed = {"boxes": boxes, "kinds": kinds, "valid": np.isin(np.arange(ROWS), rows), "size": np.float32(page.size)}
    (rank,) = session(page.direction or "ltr", opset).run(None, feed)
    assert sorted(rank) == list(range(ROWS))
    assert sorted(rank[rows]) == list(range(len(rows)))
    return [blocks[index].id for index in rank[rows].argsort()]


@pytest.mark.parametrize("opset", [17, 20])
def test_known_layouts(opset):
    for layout in LAYOUTS.values():
        page = page_of(layout, width=max(block[3] for block in layout), height=max(block[4] for block in layout))
        assert graph_order(page, opset) == list(range(len(layout)))


@given(random_layouts(60), st.sampled_from(["ltr", "rtl", "vertical"]), st.sampled_from([1000, 1800]))
def test_same_as_numpy(layout, direction, width):
    page = page_of(layout, direction=direction, width=width, height=1400)
    assert graph_order(page) == ids(order_page(page))


def test_blank_and_full_pages():
    assert graph_order(page_of([], width=100, height=100)) == []
    lines = [("text", x, y, x + 300, y + 10) for x in (0, 340, 680) for y in range(0, 1400, 14)]
    assert graph_order(page_of(lines, width=1000, height=1400)) == list(range(ROWS))


def test_same_on_real_pages(shared):
    pages = [page for path in sorted((shared / "order").rglob("*.jsonl")) for page in read_pages(path)]
    assert len(pages) > 600
    assert [graph_order(page) for page in pages] == [ids(order_page(page)) for page in pages]
