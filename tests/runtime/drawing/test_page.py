"""The page of thaw.draw, driven in Chromium."""

import itertools

import pytest

import thaw
from tests.support.browser import CHROMIUM, Browser
from tests.support.drawing import (
    AWKWARD_BYTES_SHOWN,
    AWKWARD_NAMES,
    awkward_graph,
    deep_graph,
    two_device_graph,
)
from tests.support.graphs import GraphBuilder

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
NODES = ".node > .label"
GROUPS = ".group > .label"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture
def show(browser, tmp_path):
    def show(g, **options):
        thaw.draw(g.graph(), tmp_path / "g.html", **options)
        browser.open(tmp_path / "g.html")
        return browser

    return show


def test_scopes_fold_and_show_what_they_hold(show):
    page = show(two_device_graph(), gpus="sim:1")
    page.click("#fold-all")
    assert page.texts(NODES) == ["x"]
    assert len(set(page.each(".mix", "e.getAttribute('fill')"))) == 2
    assert page.texts(".badge.copies") == ["⇄ 2", "⇄"]
    page.click(GROUPS, "net")
    assert page.texts(NODES) == ["x", "product", "tanh"]
    tops = [box["y"] for box in page.boxes(NODES)]
    assert tops == sorted(set(tops))
    assert len(page.boxes(".edge.copy")) == 3
    page.click("#show-constants")
    assert "w" in page.texts(NODES)
    page.click(GROUPS, "net")
    assert page.texts(NODES) == ["x"]


def test_the_panel_describes_a_node(show):
    page = show(two_device_graph(), gpus="sim:1")
    page.click(NODES, "tanh")
    (panel,) = page.texts("#panel")
    for fact in ("Tanh", "it is pinned there", "float32[?,2]", "GPU:0 → CPU:0", "T float32"):
        assert fact in panel
    page.click("#panel .link", "head/relu")
    assert page.texts("#panel h1") == ["head/relu"]


def test_pan_and_zoom(show):
    page = show(two_device_graph())
    before = page.boxes(NODES)[0]
    page.drag((400, 500), (450, 530))
    assert page.boxes(NODES)[0]["x"] == pytest.approx(before["x"] + 50, abs=0.1)
    page.mouse("mouseWheel", 400, 500, deltaX=0, deltaY=-300)
    page.screenshot()  # A wheel's event waits for a frame.
    assert page.boxes(NODES)[0]["width"] > 1.5 * before["width"]


def test_a_large_graph_stays_small_and_leads_to_its_problem(show):
    g = deep_graph(layers=40, width=30, siblings=300)
    g.node("Mystery", "layer_7/add", name="layer_7/block_1/odd")
    page = show(g)
    assert page.texts(GROUPS) == ["+ layer_0 … layer_39", "+ heads"]
    assert page.texts(".series.error > .badge.errors") == ["✕"]
    page.click("#problems .link")
    assert page.texts("#panel h1") == ["layer_7/block_1/odd"]
    (halo,) = page.boxes(".halo")
    assert 0 < halo["y"] < 950 and page.texts(".node.error > .label") == ["odd"]

    page.click("#search")
    page.type("RELU_299")
    page.click("#matches .link")
    assert page.texts("#panel h1") == ["heads/relu_299"]
    boxes = page.boxes(".item:not(.open) > .box")
    assert len(boxes) < 120
    for a, b in itertools.combinations(boxes, 2):
        assert min(a["right"], b["right"]) < max(a["x"], b["x"]) or (
            min(a["bottom"], b["bottom"]) < max(a["y"], b["y"])
        )


def test_names_stay_text_and_nothing_is_loaded(show):
    page = show(awkward_graph())
    for name in AWKWARD_NAMES:
        page.click("#search")
        page.evaluate("document.getElementById('search').select()")
        page.type(name)
        page.click("#matches .link")
        assert page.texts("#panel h1") == [name]
        assert f"{name} '{AWKWARD_BYTES_SHOWN}'" in page.texts("#panel p")
    assert page.evaluate("[document.title, document.scripts.length, document.images.length]") == [
        "graph",
        2,
        0,
    ]
    assert len(page.events("Network.requestWillBeSent")) == 1


def test_a_cycle_is_laid_out(show):
    g = GraphBuilder()
    for name, source in ("ab", "bc", "ca", "dd"):
        g.node("Mystery", source, name=name)
    assert sorted(show(g).texts(NODES)) == list("abcd")
