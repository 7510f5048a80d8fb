"""The user's MinerU: its models and settings, found as MinerU finds them, and the line that runs it on ours."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from dla_cli.errors import DlaError
from dla_cli.files import read_text, read_yaml
from dla_cli.mineru.versions import GENERATIONS, Generation

CONFIG_NAMES = {4: "config.yaml", 2: "mineru.json", 1: "magic-pdf.json"}

_LANDMARKS = {4: ("MinerU-4_models_*", "MinerU2.5-*"), 2: ("models/Layout", "models/OCR"), 1: ("Layout", "MFD")}
_COMMANDS = {
    4: "mineru-kit parse FILE.pdf -o out --tier basic",
    2: "mineru -p FILE.pdf -o out -b pipeline",
    1: "magic-pdf -p FILE.pdf -o out",
}
_SECRET = re.compile(r"api.?key|secret|password|(^|[_-])token$|bucket.info|llm.aided")


@dataclass(frozen=True)
class Installation:
    """`models` is MinerU's model folder. `configured` says whether its own settings lead there."""

    generation: Generation
    models: Path
    settings: dict[str, Any]
    configured: bool

    @classmethod
    def find(cls, generation: Generation, models: Path | None = None) -> Installation | None:
        """None if MinerU has no models on this machine. `models` names their folder."""
        settings = _read_settings(generation)
        configured = _configured_folder(generation, settings)
        if models is not None and not _holds_models(models, generation):
            remedy = f"Name the folder that holds {_LANDMARKS[generation.number][0]}."
            raise DlaError(f"it is not a model folder of {generation.name}", remedy, models)
        for folder in [models] if models else [configured, *_download_caches(generation)]:
            if folder is not None and _holds_models(folder, generation):
                is_configured = configured is not None and folder.resolve() == configured.resolve()
                return cls(generation, folder.absolute(), settings, is_configured)
        return None

    @classmethod
    def find_all(cls, models: Path | None = None) -> Iterator[Installation]:
        """Those of every generation, newest first. One that nobody asked for may have broken settings."""
        for generation in GENERATIONS.values():
            with suppress(DlaError):
                if found := cls.find(generation, models):
                    yield found

    @property
    def layout_folder(self) -> Path:
        """Where its own layout model lies."""
        return self.models / self.generation.folder

    def config_for(self, models: Path) -> tuple[bytes, list[str]]:
        """Its settings, led to another model folder, and the keys left out of them because they hold credentials."""
        left_out: list[str] = []
        settings = _without_secrets(self.settings, left_out)
        if self.generation.number == 4:
            # MinerU stops if the variable is not set, where a missing `base_dir` would mean its own model.
            own = {"base_dir": "${MINERU_MODEL_BASE_DIR}", "small_backend": "onnx"}
            settings["model"] = _section(settings, "model") | own
            return yaml.safe_dump(settings, sort_keys=False, allow_unicode=True).encode(), left_out
        if self.generation.number == 2:
            settings["models-dir"] = _section(settings, "models-dir") | {"pipeline": str(models)}
        else:
            settings["models-dir"] = str(models)
            settings["layout-config"] = _section(settings, "layout-config") | {"model": "doclayout_yolo"}
        return json.dumps(settings, indent=2, default=str).encode(), left_out

    def line_for(self, config: Path, models: Path) -> str:
        """The command that runs MinerU on a second model folder."""
        if self.generation.number == 4:  # variables that the user has set would override the file
            return _line(4, CONFIG=config, MODEL_BASE_DIR=models, MODEL_SMALL_BACKEND="onnx")
        source = {"MODEL_SOURCE": "local"} if self.generation.number == 2 else {}
        return _line(self.generation.number, TOOLS_CONFIG_JSON=config, **source)

    def line_in_place(self) -> str:
        """The command that runs MinerU on its own model folder. Refuses settings under which no command would."""
        number = self.generation.number
        if number == 4:
            return _line(4, **({} if self.configured else {"MODEL_BASE_DIR": self.models}), MODEL_SMALL_BACKEND="onnx")
        if number == 1 and _section(self.settings, "layout-config").get("model") != "doclayout_yolo":
            remedy = 'Set "layout-config" to {"model": "doclayout_yolo"} there, or export without --install.'
            raise DlaError("magic-pdf is set to another layout model", remedy, _settings_file(self.generation))
        if self.configured:
            return _line(number, **({"MODEL_SOURCE": "local"} if number == 2 else {}))
        for source, folder in zip(("huggingface", "modelscope"), _download_caches(self.generation), strict=False):
            if folder is not None and folder.resolve() == self.models.resolve():
                return _line(number, MODEL_SOURCE=source)
        remedy = f'Set "models-dir" in {_settings_file(self.generation)}, or export without --install.'
        raise DlaError(f"{self.generation.name} does not read its models from this folder", remedy, self.models)


def line_without_installation(generation: Generation) -> str:
    """The command that runs MinerU once the layout files are in its model folder."""
    variables = {4: {"MODEL_SMALL_BACKEND": "onnx"}, 2: {"MODEL_SOURCE": "local"}, 1: {}}
    return _line(generation.number, **variables[generation.number])


def _line(number: int, **variables: object) -> str:
    return " ".join(
        [*(f"MINERU_{name}={shlex.quote(str(value))}" for name, value in variables.items()), _COMMANDS[number]]
    )


def _path(variable: str, default: str | Path) -> Path:
    return Path(os.path.expanduser(os.environ.get(variable) or default))  # noqa: PTH111  (leaves an unknown ~user)


def _home() -> Path:
    return _path("MINERU_HOME", "~/.mineru")


def _settings_file(generation: Generation) -> Path:
    name = CONFIG_NAMES[generation.number]
    if generation.number == 4:
        return _path("MINERU_CONFIG", _home() / name)
    return Path.home() / (os.environ.get("MINERU_TOOLS_CONFIG_JSON") or name)


def _read_settings(generation: Generation) -> dict[str, Any]:
    path = _settings_file(generation)
    if not path.exists():
        return {}
    try:
        settings = read_yaml(path) if generation.number == 4 else json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise DlaError(f"it is not valid JSON ({error})", "Correct the file.", path) from None
    return settings if isinstance(settings, dict) else {}


def _section(settings: dict[str, Any], key: str) -> dict[str, Any]:
    section = settings.get(key)
    return section if isinstance(section, dict) else {}


def _configured_folder(generation: Generation, settings: dict[str, Any]) -> Path | None:
    if generation.number == 4:
        named = str(_section(settings, "model").get("base_dir") or _home() / "models")
        named = re.sub(r"\$\{(\w+)(?::-([^${}]*))?\}", lambda name: os.environ.get(name[1], name[2] or ""), named)
        return _path("MINERU_MODEL_BASE_DIR", named or _home() / "models")
    folder = _section(settings, "models-dir").get("pipeline") if generation.number == 2 else settings.get("models-dir")
    return Path(folder) if isinstance(folder, str) and folder else None


def _download_caches(generation: Generation) -> list[Path | None]:
    """Where mineru 2 keeps its models unless told otherwise: Hugging Face's cache, then ModelScope's."""
    if generation.number != 2:
        return []
    hub = _path("HF_HUB_CACHE", _path("HF_HOME", _path("XDG_CACHE_HOME", "~/.cache") / "huggingface") / "hub")
    repository = hub / "models--opendatalab--PDF-Extract-Kit-1.0"
    head = repository / "refs" / "main"
    snapshot = repository / "snapshots" / read_text(head).strip() if head.is_file() else None
    return [snapshot, _path("MODELSCOPE_CACHE", "~/.cache/modelscope/hub") / "models/OpenDataLab/PDF-Extract-Kit-1___0"]


def _holds_models(folder: Path, generation: Generation) -> bool:
    return any(next(folder.glob(pattern), None) for pattern in _LANDMARKS[generation.number])


def _without_secrets(settings: dict[str, Any], left_out: list[str]) -> dict[str, Any]:
    kept = {}
    for key, value in settings.items():
        if _SECRET.search(str(key).lower()):
            left_out += [str(key)] * bool(value)
        else:
            kept[key] = _without_secrets(value, left_out) if isinstance(value, dict) else value
    return kept
