"""The workspace: staleness, commits that survive crashes and rivals, and the guard of held-out pages."""

import errno
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from builders import drawn_page, small_workspace, store
from filelock import FileLock

from dla_cli.errors import DlaError, UsageError
from dla_cli.images import encode, fingerprint, read_image
from dla_cli.page import Block, Page
from dla_cli.reporter import Reporter
from dla_cli.workspace import DatasetDraft, Recipe, Selection, Workspace, already_built, command_line
from dla_cli.workspace.lineage import held_out, training_pages, with_roots
from dla_cli.workspace.storing import storing
from dla_cli.workspace.streams import file_sources, stored_sources

ROOT = Path("dla-work")
INGEST = Recipe(step="ingest", command="dla ingest")


def recipe_from(workspace, name, *sources, seed=0):
    inputs = workspace.inputs(map(Selection.parse, sources))
    return Recipe(step="synth", command=f"dla synth --name {name}", seed=seed, inputs=inputs)


def derive(name, *sources, seed=0):
    """Commit a dataset in which each page is made from two neighbouring pages of the sources."""
    workspace = Workspace()
    ids = [str(page.id) for source in sources for page in workspace.pages(Selection.parse(source))]
    with DatasetDraft.open(workspace, name, recipe_from(workspace, name, *sources, seed=seed)) as draft:
        for index in range(len(ids)):
            page, pixels = drawn_page(100 + index + 50 * seed)
            (draft.images / f"{index}.png").write_bytes(encode(pixels, ".png"))
            image, parents = draft.stored(f"{index}.png"), ids[index : index + 2]
            draft.add(page.but(id=f"{name}{index}", image=image, derived_from=parents, fingerprint=fingerprint(pixels)))
        draft.commit()
    return workspace


def rewrite(change, name="real"):
    """Commit an ingested dataset again, each page passed through `change`."""
    workspace = Workspace()
    with DatasetDraft.open(workspace, name, INGEST) as draft:
        for page in workspace.pages(Selection(name)):
            draft.add(change(page))
        draft.commit()
    return workspace


def relabel(page_id):
    return rewrite(lambda page: page.but(blocks=page.blocks[:1]) if page.id == page_id else page)


def files(root=ROOT):
    """Everything in a workspace but its locks."""
    paths = (path for path in root.rglob("*") if path.is_file() and not path.name.endswith(".lock"))
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}


def contents(root=ROOT):
    """Each dataset's page ids, after checking that every page still has its pixels."""
    workspace = Workspace(root)
    pages = {name: list(workspace.pages(Selection(name))) for name in workspace.manifest.datasets}
    for page in (page for dataset in pages.values() for page in dataset):
        assert fingerprint(read_image(workspace.image(page))) == page.fingerprint
    return {name: [page.id for page in dataset] for name, dataset in pages.items()}


def mark(index):
    return fingerprint(drawn_page(index)[1])


@pytest.fixture
def workspace():
    """Pages p0 to p2 are train, p3 is val and p4 is test."""
    return small_workspace(train=3, val=1, test=1)


class TestOpening:
    def test_a_missing_workspace_names_the_command_and_is_not_made(self):
        with pytest.raises(DlaError, match="dla ingest"):
            Workspace()
        assert not ROOT.exists()

    def test_a_folder_with_somebody_elses_files_is_not_taken_over(self):
        (ROOT / "datasets").mkdir(parents=True)
        with pytest.raises(DlaError, match="already holds `datasets`"):
            Workspace(create=True)

    def test_a_newer_format_is_refused_before_its_content_is_judged(self, workspace):
        (ROOT / "manifest.yaml").write_text("format: 3\nnovelty: true\n")
        with pytest.raises(DlaError, match=r"format 3.*Upgrade dla"):
            Workspace()

    def test_a_format_that_became_newer_meanwhile_is_not_overwritten(self, workspace):
        (ROOT / "manifest.yaml").write_text("format: 3\n")
        before = files()
        with pytest.raises(DlaError, match="Upgrade dla"), workspace.edit():
            pass
        assert files() == before

    @pytest.mark.parametrize("text", ["", "[", "- 1", "format: 1\ndatasets: 3", "format: 1\ndatasets: {real: {}}"])
    def test_a_damaged_manifest_is_named(self, workspace, text):
        (ROOT / "manifest.yaml").write_text(text)
        with pytest.raises(DlaError, match=r"manifest\.yaml"):
            Workspace(create=True)

    @pytest.mark.parametrize("start", ["../", "/"])
    def test_paths_that_lead_out_are_refused(self, workspace, start):
        manifest = ROOT / "manifest.yaml"
        manifest.write_text(manifest.read_text().replace("pages: datasets/", f"pages: {start}"))
        with pytest.raises(DlaError, match="leads out of the workspace"):
            Workspace()

    @pytest.mark.parametrize("kept", [0, 0.5, 1], ids=["empty", "inside a line", "at a line's end"])
    def test_pages_that_were_cut_short_are_an_error(self, workspace, kept):
        path = ROOT / workspace.dataset("real").pages
        line = path.read_bytes().splitlines(keepends=True)[0]
        path.write_bytes(line[: int(len(line) * kept)])
        with pytest.raises(DlaError, match="missing or damaged"):
            list(workspace.pages(Selection("real", "test")))

    def test_it_can_be_moved(self, workspace, tmp_path):
        derive("synth", "real:train")
        before = contents()
        assert not any(str(tmp_path).encode() in content for content in files().values())
        moved = Path(shutil.move(ROOT, tmp_path / "élsewhere [1]"))
        assert contents(moved) == before
        assert Workspace(moved).inputs([Selection("synth")])
        assert contents(store(moved, [drawn_page(9)], "more").root) == before | {"more": ["p9"]}

    @pytest.mark.parametrize("name", ["", "..", "a/b", "a:test", ".hidden", "a\n", "x" * 65, "REAL"])
    def test_names_that_cannot_be_folders_are_refused(self, workspace, name):
        with pytest.raises(UsageError):
            store(ROOT, [drawn_page(0)], name)

    @pytest.mark.parametrize("name", ["no", "1.10", "null", "ខ"])
    def test_names_stay_text_in_the_manifest(self, name):
        page, pixels = drawn_page(0)
        store(ROOT, [(page.but(blocks=[Block(label=f"{name}: #", bbox=(0, 0, 1, 1))]), pixels)], name)
        assert Workspace().dataset(name).classes == [f"{name}: #"]


class TestStaleness:
    def test_only_a_change_to_the_split_that_was_read_makes_stale(self, workspace):
        derive("synth", "real:train")
        assert relabel("p4").inputs([Selection("synth")])
        with pytest.raises(DlaError, match=r"real:train has changed\. Run `dla synth --name synth`"):
            relabel("p0").inputs([Selection("synth")])

    def test_a_chain_is_rebuilt_from_the_top(self, workspace):
        derive("synth", "real:train")
        derive("scene", "synth")
        changed = relabel("p0")
        assert changed.manifest.why_stale(changed.dataset("scene").recipe) == "synth is stale"
        assert changed.manifest.rebuild_commands("scene") == [
            "dla synth --name synth --force",
            "dla synth --name scene",
        ]
        derive("synth", "real:train")
        assert derive("scene", "synth").inputs([Selection("scene")])

    def test_undoing_the_change_makes_fresh_again(self, workspace):
        original = {page.id: page for page in derive("synth", "real:train").pages(Selection("real"))}
        relabel("p0")
        assert rewrite(lambda page: original[page.id]).inputs([Selection("synth")])

    def test_a_missing_step_is_named(self):
        workspace = store(ROOT, [drawn_page(0, None)])
        for selection, words in ((Selection("real", "train"), "`dla split`"), (Selection("synth"), "`dla synth`")):
            with pytest.raises(DlaError, match=words):
                workspace.inputs([selection])
        with pytest.raises(DlaError, match="`dla train`"):
            workspace.model()

    def test_a_missing_step_is_named_with_the_workspace(self):
        workspace = store("my pages", [drawn_page(0, None)])
        for selection, command in (
            (Selection("real", "train"), "split"),
            (Selection("scene-test"), "augment real:test"),
        ):
            with pytest.raises(DlaError, match=f"`dla {command} -w 'my pages'`"):
                workspace.inputs([selection])
        with pytest.raises(DlaError, match="`dla train -w 'my pages'`"):
            workspace.model()

    def test_an_unfinished_run_protects_its_data_until_that_is_stale(self, workspace):
        derive("synth", "real:train")
        built = derive("scene", "real:train")
        (ROOT / "runs/long").mkdir(parents=True)
        (ROOT / "runs/long/recipe.json").write_text(recipe_from(built, "long", "synth").model_dump_json())
        again = recipe_from(built, "synth", "real:train", seed=1)
        with pytest.raises(DlaError, match=r"the unfinished run long stale.*--force"):
            already_built(built, "synth", again)
        assert already_built(built, "scene", again) is None
        changed = relabel("p0")
        assert already_built(changed, "synth", recipe_from(changed, "synth", "real:train")) is None

    @pytest.mark.parametrize("lost", ["synth", "synth/images-*", "synth/images-*/1.png", "synth/pages-*"])
    def test_deleted_files_are_made_again_by_the_same_recipe(self, workspace, lost):
        derive("synth", "real:train")
        built, before = derive("scene", "synth"), files()
        (path,) = (ROOT / "datasets").glob(lost)
        path.rename("deleted")
        assert already_built(built, "synth", recipe_from(built, "synth", "real:train")) is None
        derive("synth", "real:train")
        assert files() == before

    def test_lost_pages_name_the_command_that_makes_them(self, workspace):
        built = derive("synth", "real:train")
        shutil.rmtree(ROOT / "datasets/synth")
        with pytest.raises(DlaError, match="run `dla synth --name synth`"):
            list(built.pages(Selection("synth")))

    def test_finished_work_is_recognised(self, workspace):
        built = derive("synth", "real:train")
        assert already_built(built, "synth", recipe_from(built, "synth", "real:train")) == built.dataset("synth")
        assert already_built(built, "synth", recipe_from(built, "synth", "real:train", seed=1)) is None
        changed = relabel("p0")
        assert already_built(changed, "synth", recipe_from(changed, "synth", "real:train")) is None

    def test_what_may_be_replaced(self, workspace):
        store(ROOT, [drawn_page(9)], "other")
        derive("synth", "real:train")
        built = derive("scene", "synth")
        again = recipe_from(built, "synth", "real:train", seed=1)
        with pytest.raises(DlaError, match=r"make scene stale.*--force"):
            already_built(built, "synth", again)
        assert already_built(built, "synth", again, force=True) is None
        with pytest.raises(DlaError, match="holds ingested pages"):
            already_built(built, "other", again, force=True)
        with pytest.raises(UsageError, match="is an input"):
            already_built(built, "synth", recipe_from(built, "synth", "scene"), force=True)

    def test_recorded_commands_are_quoted_for_a_shell(self):
        line = command_line("synth", ["a b"], n=0, dry_run=True, force=False, name=None, map=["$x", "y"])
        assert line == "dla synth 'a b' -n 0 --dry-run --map '$x' --map y"


class TestCommits:
    def test_the_same_steps_give_the_same_bytes(self, workspace):
        before = files()
        assert files(small_workspace("twin", train=3, val=1, test=1).root) == before
        rewrite(lambda page: page)
        assert files() == before

    def test_replaced_files_go(self, workspace):
        derive("synth", "real:train")
        count = len(files())
        derive("synth", "real:train", seed=1)
        assert len(files()) == count
        assert len(contents()["synth"]) == 3

    def test_a_draft_that_is_left_changes_nothing(self, workspace):
        before = files()
        for opened in (workspace, Workspace("new", create=True)):
            with pytest.raises(KeyboardInterrupt), DatasetDraft.open(opened, "real", INGEST) as draft:
                (draft.images / "a.png").write_bytes(b"pixels")
                raise KeyboardInterrupt
        assert files() == before
        assert not Path("new").exists()

    @pytest.mark.parametrize("exists", [True, False])
    def test_a_full_disk_at_the_last_moment_changes_nothing(self, exists, monkeypatch):
        if exists:
            small_workspace()
        before = files()

        def full(descriptor):
            raise OSError(errno.ENOSPC, "No space left on device")

        with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
            patch.setattr(os, "fsync", full)
            store(ROOT, [drawn_page(20)])
        assert files() == before
        store(ROOT, [drawn_page(20)])
        assert contents() == {"real": ["p20"]}

    @pytest.mark.parametrize("exists", [True, False])
    def test_a_kill_at_any_rename_leaves_the_last_good_state(self, exists):
        script = (
            "import os, sys, builders\n"
            "left = int(sys.argv[1])\n"
            "def count(event, arguments):\n"
            "    global left\n"
            "    if event == 'os.rename' and str(arguments[0]).startswith('dla-work') and (left := left - 1) < 0:\n"
            "        os.kill(os.getpid(), 9)\n"
            "sys.addaudithook(count)\n"
            "builders.store('dla-work', [builders.drawn_page(20)])\n"
        )
        if exists:
            small_workspace(train=1, val=0, test=0)
            shutil.copytree(ROOT, "clean")
        environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent)}
        for renames in range(3):  # images, pages, manifest
            killed = subprocess.run([sys.executable, "-c", script, str(renames)], env=environment)
            assert killed.returncode == -signal.SIGKILL
            assert contents() == {"real": ["p0"]} if exists else not Workspace(create=True).manifest.datasets
        for root in (ROOT, "clean"):
            store(root, [drawn_page(20)])
        assert files() == files(Path("clean"))

    def test_a_kill_just_before_the_manifest_leaves_no_litter_for_good(self, workspace):
        (ROOT / ".manifest.yaml.4242").write_text("format: 1")
        store(ROOT, [drawn_page(20)], "other")
        assert ".manifest.yaml.4242" not in files()


class TestTwoAtOnce:
    def test_commits_of_different_datasets_all_land(self):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda index: store(ROOT, [drawn_page(index)], f"set{index}"), range(8)))
        assert contents() == {f"set{index}": [f"p{index}"] for index in range(8)}

    def test_a_commit_spares_a_draft_in_progress(self, workspace):
        def pages():
            yield drawn_page(20)
            store(ROOT, [drawn_page(30)], "quick")
            yield drawn_page(21)

        store(ROOT, pages(), "slow")
        assert (contents()["slow"], contents()["quick"]) == (["p20", "p21"], ["p30"])

    def test_the_slower_of_two_changes_to_one_dataset_is_refused(self, workspace):
        def pages():
            yield drawn_page(20)
            store(ROOT, [drawn_page(30)])

        with pytest.raises(DlaError, match="another command changed dataset 'real'"):
            store(ROOT, pages())
        assert contents() == {"real": ["p30"]}

    def test_a_held_lock_ends_in_a_message(self, workspace, monkeypatch):
        monkeypatch.setattr(sys.modules[Workspace.__module__], "LOCK_SECONDS", 0.05)
        before = files()
        with FileLock(ROOT / ".lock"), pytest.raises(DlaError, match="another command is holding"):
            store(ROOT, [drawn_page(20)])
        assert files() == before


class TestLineage:
    def test_roots_lead_through_every_step_to_real_pages(self, workspace):
        derive("synth", "real:train")
        roots = [roots for _, roots in with_roots(derive("scene", "synth"), Selection("scene"))]
        assert roots == [{mark(0), mark(1), mark(2)}, {mark(1), mark(2)}, {mark(2)}]

    def test_sources_that_share_an_id_both_count(self, workspace):
        page, pixels = drawn_page(9)
        store(ROOT, [(page.but(id="p2"), pixels)], "other")
        *_, (_, roots) = with_roots(derive("synth", "real:train", "other"), Selection("synth"))
        assert mark(9) in roots

    def test_training_takes_only_train_pages_with_given_labels(self, workspace):
        changed = rewrite(lambda page: page.but(labels="model") if page.id == "p1" else page)
        assert [page.id for page, _ in training_pages(changed, Selection("real"))] == ["p0", "p2"]
        assert held_out(changed).keys() == {mark(3), mark(4)}

    @pytest.mark.parametrize("split", ["val", "test"])
    def test_held_out_splits_are_refused(self, workspace, split):
        with pytest.raises(DlaError, match="held out"):
            list(training_pages(workspace, Selection("real", split)))

    def test_a_train_page_that_is_made_from_a_test_page_is_refused(self, workspace):
        derive("first", "real:test")
        with pytest.raises(DlaError, match="made from page 'p4' of real:test"):
            list(training_pages(derive("second", "first"), Selection("second")))

    def test_the_pixels_of_a_held_out_page_are_refused_under_any_name(self, workspace):
        page, pixels = drawn_page(3)
        with pytest.raises(DlaError, match="made from page 'p3' of real:val"):
            list(training_pages(store(ROOT, [(page.but(id="copy"), pixels)], "other"), Selection("other")))

    def test_a_new_split_keeps_older_synthesis_from_training(self, workspace):
        derive("synth", "real:train")
        resplit = rewrite(lambda page: page.but(split="test") if page.id == "p0" else page)
        with pytest.raises(DlaError, match="stale"):
            list(training_pages(resplit, Selection("synth")))

    def test_a_stale_dataset_holds_nothing_out(self, workspace):
        pages = (source.load()[0] for source in stored_sources(workspace, Selection("real")))
        list(storing(pages, workspace, "found", recipe_from(workspace, "found", "real")))
        assert held_out(rewrite(lambda page: page.but(split="train"))) == {}


class TestStreams:
    def test_pages_stored_from_a_selection_share_its_images_and_outlive_it(self, workspace):
        selection = Selection("real", "test")
        pages = (source.load()[0] for source in stored_sources(workspace, selection))
        list(storing(pages, workspace, "found", recipe_from(workspace, "found", "real:test")))
        assert [roots for _, roots in with_roots(workspace, Selection("found"))] == [{mark(4)}]
        store(ROOT, [drawn_page(20)])
        assert contents() == {"real": ["p20"], "found": ["p4"]}

    def test_pages_stored_from_files_are_copied_in(self):
        for index, folder in enumerate("ab"):
            Path(folder).mkdir()
            Path(folder, "1.png").write_bytes(encode(drawn_page(index)[1], ".png"))
        pages = (source.load()[0] for source in file_sources([Path("a"), Path("b")], Reporter()))
        list(storing(pages, Workspace(create=True), "found", Recipe(step="xycut", command="dla xycut")))
        shutil.rmtree("a")
        assert contents() == {"found": ["1", "1-2"]}

    def test_storing_the_same_files_again_does_nothing_and_other_pages_need_force(self):
        def stream(index, force=False):
            Path("1.png").write_bytes(encode(drawn_page(index)[1], ".png"))
            pages = (source.load()[0] for source in file_sources([Path("1.png")], Reporter()))
            list(storing(pages, Workspace(create=True), "found", Recipe(step="xycut", command="dla"), force=force))

        stream(0)
        derive("copy", "found")
        before = files()
        stream(0)
        with pytest.raises(DlaError, match=r"make copy stale.*--force"):
            stream(1)
        assert files() == before
        stream(1, force=True)
        assert [page.fingerprint for page in Workspace().pages(Selection("found"))] == [mark(1)]

    def test_a_stream_that_is_not_read_to_its_end_stores_nothing(self, workspace):
        before = files()
        stream = storing([Page(blocks=[])] * 2, workspace, "found", Recipe(step="order", command="dla order"))
        next(stream)
        stream.close()
        assert files() == before
