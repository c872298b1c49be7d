"""From a row's settings back to the commands that choose them."""

import shlex
from collections.abc import Collection, Iterable

from benchdata.settings import AUTO, SETTINGS, Role, defaults_of, role_of
from benchdata.table import Record, format_cell
from benchdata.text.spellings import SWITCH

SERVER_DEFAULTS = {"fa": AUTO, "ngl": AUTO}  # where they are not llama-bench's usual ones
FA_UNKNOWN = "add -fa off for results from before b9437: nothing in them says whether it was off"
TYPED_NUMBERS = SWITCH | {"all": 999}
BENCH_SEPARATORS = {"ts": "/", "dev": "/", "ot": ";"}  # the server takes commas


def bench_command(*rows: Record, spell_out: Collection[str] = ()) -> str:
    """Write the llama-bench command for the tests of these rows, in the first row's set-up.

    - rows: the settings of each test, as in the column `settings`.
    - spell_out: the settings to name even where they have their default.
    """
    words = ["llama-bench", "-m", _model(rows[0]), *_test_flags(rows)]
    for name, value in _stated(rows[0]).items():
        setting = SETTINGS.get(name)
        if setting is None or setting.bench_flag is None:
            continue
        has_changed_default = name in SERVER_DEFAULTS
        if has_changed_default and value == AUTO:
            continue  # every build that knows this value has it as its default, and the others misread it
        if has_changed_default or name in spell_out or value not in setting.defaults[:1]:
            words += [setting.bench_flag, format_cell(value)]
    return shlex.join(words)


def confirm_command(before: Iterable[Record], after: Iterable[Record], out: str) -> str:
    """Write the `labbook run` command that launches two set-ups of llama-bench in turn.

    Each side is the settings of its tests. Where no flag tells the sides apart, a comment says so.
    """
    sides = list(before), list(after)
    old, new = (_stated(rows[0]) for rows in sides)
    differing = [
        name for name in old | new if old.get(name) != new.get(name) and role_of(name) in (Role.TUNING, None)
    ]
    commands = [bench_command(*rows, spell_out=differing) for rows in sides]
    unknown = [name for name in differing if name not in SETTINGS or SETTINGS[name].bench_flag is None]
    if unknown or commands[0] == commands[1]:
        names = ", ".join(unknown or differing)
        return f"# No llama-bench flag is known for {names}, so write the labbook run yourself."
    lines = [f"labbook run --before {shlex.quote(commands[0])}", f"--after {shlex.quote(commands[1])}"]
    return " \\\n    ".join([*lines, f"--out {shlex.quote(out)}"]) + _without_flags(new)


def server_command(settings: Record) -> str:
    """Write the llama-server command for a set-up, with every setting that is not the server's default."""
    changed = {
        name: value for name, value in _stated(settings).items() if not _is_server_default(name, value)
    }
    command = f"llama-server -m {shlex.quote(_model(settings))} {server_flags(changed)}".rstrip()
    return command if "fa" in _stated(settings) else f"{command}  # {FA_UNKNOWN}"


def server_flags(settings: Record) -> str:
    """Write the flags of llama-server or llama-cli. A setting without a known flag follows as a comment."""
    words = []
    for name, value in _stated(settings).items():
        setting = SETTINGS.get(name)
        if setting and value in setting.server_words:
            words.append(setting.server_words[value])
        elif setting and setting.server_flag:
            listed = format_cell(value).replace(BENCH_SEPARATORS.get(name, ","), ",")
            words.append(shlex.join([setting.server_flag, listed]))
    return " ".join(filter(None, words)) + _without_flags(settings)


def _stated(settings: Record) -> Record:
    """The settings that have a value: the known ones in their usual order, then the others."""
    names = [name for name in [*SETTINGS, *settings] if format_cell(settings.get(name))]
    return {name: _as_llama_cpp_spells(name, settings[name]) for name in names}


def _as_llama_cpp_spells(name: str, value: object) -> object:
    """A hand-made table may say `no` for 0, or `Q8_0` for `q8_0`."""
    if name in ("type_k", "type_v"):
        return format_cell(value).lower()
    is_numeric = any(isinstance(default, int) for default in defaults_of(name))
    return TYPED_NUMBERS.get(format_cell(value).lower(), value) if is_numeric else value


def _model(settings: Record) -> str:
    return format_cell(settings.get("file")) or "MODEL.gguf"


def _is_server_default(name: str, value: object) -> bool:
    if name in SERVER_DEFAULTS:
        return value == SERVER_DEFAULTS[name]
    return name in SETTINGS and value in SETTINGS[name].defaults[:1]


def _without_flags(settings: Record) -> str:
    """A comment with the settings for which we know no flag, such as a fork's."""
    unknown = [
        format_cell(f"{name}={format_cell(value)}")
        for name, value in _stated(settings).items()
        if name not in SETTINGS or (role_of(name) is Role.TUNING and SETTINGS[name].server_flag is None)
    ]
    return f"  # and {', '.join(unknown)}" if unknown else ""


def _test_flags(rows: Iterable[Record]) -> list[str]:
    sizes = [[format_cell(row.get(name) or 0) for name in ("pp", "tg", "depth")] for row in rows]
    prompts = [pp for pp, tg, _ in sizes if tg == "0"]
    generations = [tg for pp, tg, _ in sizes if pp == "0"]
    words = ["-p", _listed(prompts), "-n", _listed(generations)]
    if (depths := _listed([depth for *_, depth in sizes])) != "0":
        words += ["-d", depths]
    for both in dict.fromkeys(f"{pp},{tg}" for pp, tg, _ in sizes if "0" not in (pp, tg)):
        words += ["-pg", both]
    return words


def _listed(values: list[str]) -> str:
    return ",".join(dict.fromkeys(values)) or "0"
