"""Configs: a preset with a user's changes, checked, and written back as text."""

import difflib
import json
import math
import textwrap
from collections.abc import Collection
from pathlib import Path
from typing import Any

from dla_cli.augment.settings import DESKS, PRESETS, REVIEW, REVIEW_ABOUT, STEPS, Config, Span
from dla_cli.errors import DlaError, UsageError
from dla_cli.files import read_yaml

_CHANCE = Span(0, 0, 0, 1)
_PRINT = "`dla augment --print-config` prints a valid config."


def all_off() -> Config:
    """Every step with chance 0 and its default ranges."""
    config: Config = {
        name: {"chance": 0.0} | {key: [float(span.low), float(span.high)] for key, span in step.spans.items()}
        for name, step in STEPS.items()
    }
    config["background"]["kinds"] = list(DESKS[:4])  # the rest are kept back, to test on desks never trained on
    return config | {"review": {key: float(span.low) for key, span in REVIEW.items()}}


def preset_config(preset: str) -> Config:
    """A preset in full."""
    return changed(all_off(), PRESETS[preset])


def load_config(preset: str | None = None, source: str | Path | None = None) -> tuple[str, Config]:
    """The preset's name and its config as `source` changes it: a YAML or JSON file, or JSON text."""
    if preset is not None and preset not in PRESETS:
        raise UsageError(f"there is no preset {preset!r}", _choices(preset, PRESETS))
    where, changes = _read(source)
    named = changes.pop("preset", preset or "scene")
    if not isinstance(named, str) or named not in PRESETS:
        raise DlaError(f"there is no preset {named!r}", _choices(named, PRESETS), where)
    if preset not in (None, named):
        raise UsageError(f"it builds on preset {named}, but --preset is {preset}", "Leave out one of the two.", where)
    try:
        return named, changed(preset_config(named), changes)
    except DlaError as error:
        raise DlaError(error.cause, error.remedy, where) from None


def _read(source: str | Path | None) -> tuple[str, dict[Any, Any]]:
    if source is None:
        return "", {}
    if isinstance(source, str) and source.lstrip().startswith("{"):
        try:
            return "--config", json.loads(source)
        except (ValueError, RecursionError) as error:
            raise UsageError(f"it is not valid JSON ({error})", "Correct it, or name a file.", "--config") from None
    content = read_yaml(Path(source))
    if not isinstance(content, dict):
        raise DlaError("it holds no steps with their settings", _PRINT, source)
    return str(source), content


def changed(base: Config, changes: dict[Any, Any]) -> Config:
    """`base` with checked changes. A step that is off, and is named without a chance, is turned fully on."""
    config = {name: dict(settings) for name, settings in base.items()}
    for name, settings in changes.items():
        if name not in config:
            owners = [step for step in config if name in config[step]]
            remedy = f"It is a setting: indent it under a step, such as `{owners[0]}`." if owners else None
            raise DlaError(f"unknown key `{name}`", remedy or _choices(name, ["preset", *config]))
        if not isinstance(settings, dict):
            example = "{min_kept: 0.8}" if name == "review" else "{chance: 0.5}; chance 0 turns it off"
            raise DlaError(f"`{name}` holds no settings", f"Write them as in {name}: {example}.")
        if config[name].get("chance") == 0:
            config[name]["chance"] = 1.0
        for key, value in settings.items():
            if key not in config[name]:
                raise DlaError(f"unknown key `{name}.{key}`", _choices(key, config[name]))
            config[name][key] = _checked(name, key, value)
    return config


def _choices(given: object, known: Collection[str]) -> str:
    close = difflib.get_close_matches(str(given).lower(), known, 1)
    return (f"Did you mean `{close[0]}`? " if close else "") + f"Choose from: {', '.join(known)}."


def _checked(name: str, key: str, value: Any) -> Any:
    where = f"`{name}.{key}`"
    if key == "kinds":
        kinds = value if isinstance(value, list) else [value]
        for kind in kinds or [""]:
            if kind not in DESKS:
                raise DlaError(f"{where} has the unknown kind {_brief(kind)}", _choices(_brief(kind), DESKS))
        return kinds
    if key == "chance" or name == "review":
        return _number(where, value, REVIEW.get(key, _CHANCE))
    ends = value if isinstance(value, list) else [value, value]
    if len(ends) != 2:
        raise DlaError(f"{where} is a list of {len(ends)}, not a range", "Write [low, high], or one number.")
    low, high = (_number(where, end, STEPS[name].spans[key]) for end in ends)
    if low > high:
        raise DlaError(f"{where} runs backwards", f"Write [{high:g}, {low:g}].")
    return [low, high]


def _number(where: str, value: Any, span: Span) -> float:
    try:
        number = math.nan if isinstance(value, bool) else float(value)  # YAML reads 1e-3 as text
    except TypeError, ValueError, OverflowError:
        number = math.nan
    if not span.least <= number <= span.most:
        raise DlaError(f"{where} cannot be {_brief(value)}", f"Give a number from {span.least:g} to {span.most:g}.")
    return number


def _brief(value: Any) -> str:
    return f"a {type(value).__name__}" if isinstance(value, list | dict) else repr(value)[:40]


def changes_as_json(preset: str, config: Config) -> str | None:
    """The text for `--config` that turns the preset into `config`; None if they are equal."""
    base, changes = preset_config(preset), {}
    for name, settings in config.items():
        if settings != base[name]:
            changes[name] = {
                key: value for key, value in settings.items() if key == "chance" or value != base[name][key]
            }
    return json.dumps(changes) if changes else None


def config_as_yaml(preset: str, config: Config) -> str:
    """A config file with every step, each under a comment that explains it."""
    lines = [
        "# For `dla augment --config FILE`. Steps run in this order, each with its `chance`; 0 turns one off.",
        "# A step or setting that is left out keeps the preset's value. Values are drawn evenly from [low, high].",
        "# Lengths are shares of the page's long side.",
        f"preset: {preset}",
    ]
    for name, settings in config.items():
        about = STEPS[name].about if name in STEPS else REVIEW_ABOUT
        lines += ["", *textwrap.wrap(about, 110, initial_indent="# ", subsequent_indent="# "), f"{name}:"]
        lines += [f"  {key}: {_yaml_value(value)}" for key, value in settings.items()]
    return "\n".join(lines)


def _yaml_value(value: Any) -> str:
    return f"[{', '.join(map(_yaml_value, value))}]" if isinstance(value, list) else str(value).removesuffix(".0")
