"""The one parallel map."""

from pathlib import Path

from dla_cli.parallel import parallel_map


def test_worker_processes_follow_the_callers_folder(tmp_path, monkeypatch):
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        Path("note").write_text(name)
        assert list(parallel_map(Path.read_text, [Path("note")] * 4, jobs=2)) == [name] * 4
