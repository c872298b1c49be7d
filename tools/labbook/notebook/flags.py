"""Write the llama.cpp commands that choose a row's settings."""

import shlex
from collections.abc import Collection, Iterable

from benchdata.formats.extras import name_of_request
from benchdata.settings import AUTO, SETTINGS, Role, defaults_of, role_of
from benchdata.table import Record, format_cell
from benchdata.text.spellings import SWITCH

SERVER_DEFAULTS = {"fa": AUTO, "ngl": AUTO}  # where they are not llama-bench's usual ones
FA_UNKNOWN = "add -fa off for results from before b9437: nothing in them says whether it was off"
NUMBER_WORDS = SWITCH | {"all": 999}


def bench_command(*rows: Record, spell_out: Collection[str] = ()) -> str:
    """Write the llama-bench command for the tests of these rows, in the first row's set-up.

    - rows: the settings of each test, as in the column `settings`.
    - spell_out: the settings to name even where they have their default.
    """
    words = ["llama-bench", "-m", _model_file(rows[0]), *_test_flags(rows)]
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

    - before, after: the settings of each side's tests, as in the column `settings`.
    - out: the folder for the run.

    Where no known flag tells the sides apart, the result is a comment that says so.
    """
    before, after = list(before), list(after)
    old, new = _stated(before[0]), _stated(after[0])
    tunable = [name for name in old | new if role_of(name) in (Role.TUNING, None)]
    differing = [name for name in tunable if old.get(name) != new.get(name)]
    old_command = bench_command(*before, spell_out=differing)
    new_command = bench_command(*after, spell_out=differing)

    unknown = [name for name in differing if name not in SETTINGS or SETTINGS[name].bench_flag is None]
    if unknown or old_command == new_command:
        names = ", ".join(unknown or differing)
        return f"# No llama-bench flag is known for {names}, so write the labbook run yourself."
    return _run_command([old_command, new_command], [], out) + _comment_on_unknown(new)


def race_command(setups: Iterable[Iterable[Record]], out: str) -> str:
    """Write the `labbook run` command that races set-ups as servers, on the tests of the first.

    - setups: for each side, the settings of its tests, as in the column `settings`.
    - out: the folder for the run.

    Where no known flag tells the sides apart, the result is a comment that says so.
    """
    sides = [list(tests) for tests in setups]
    commands = [server_command(tests[0]).partition("  #")[0] for tests in sides]
    if len(set(commands)) < len(sides):
        return "# No known flag of llama-server tells these set-ups apart, so write the labbook run yourself."
    requests = " ".join(dict.fromkeys(f"--request {_request(test)}" for test in sides[0]))
    return _run_command(commands, [requests], out) + _comment_on_unknown(sides[0][0])


def server_command(settings: Record) -> str:
    """Write the llama-server command for a set-up, with every setting that is not the server's default.

    - settings: a row's settings, as in the column `settings`.
    """
    stated = _stated(settings)
    changed = {name: value for name, value in stated.items() if not _is_server_default(name, value)}
    command = f"llama-server -m {shlex.quote(_model_file(settings))} {server_flags(changed)}".rstrip()
    if "fa" not in stated:
        command += f"  # {FA_UNKNOWN}"
    return command


def server_flags(settings: Record) -> str:
    """Write the flags of llama-server or llama-cli. A setting without a known flag follows as a comment.

    - settings: the values by name, as in `{"threads": 4, "fa": 1}`.
    """
    words = []
    for name, value in _stated(settings).items():
        setting = SETTINGS.get(name)
        if setting and value in setting.server_words:
            words.append(setting.server_words[value])
        elif setting and setting.server_flag:
            with_commas = format_cell(value).replace(setting.bench_separator, ",")
            words.append(shlex.join([setting.server_flag, with_commas]))
    return " ".join(filter(None, words)) + _comment_on_unknown(settings)


def _run_command(commands: list[str], options: list[str], out: str) -> str:
    first, *others = map(shlex.quote, commands)
    lines = [f"labbook run --before {first}", *(f"--after {command}" for command in others), *options]
    return " \\\n    ".join([*lines, f"--out {shlex.quote(out)}"])


def _stated(settings: Record) -> Record:
    """Return the settings that have a value: the known ones in their usual order, then the others."""
    names = [name for name in [*SETTINGS, *settings] if format_cell(settings.get(name))]
    return {name: _as_llama_cpp_spells(name, settings[name]) for name in names}


def _as_llama_cpp_spells(name: str, value: object) -> object:
    """Spell a value as llama.cpp does. A hand-made table may say `no` for 0, or `Q8_0` for `q8_0`."""
    if name in ("type_k", "type_v"):
        return format_cell(value).lower()
    is_numeric = any(isinstance(default, int) for default in defaults_of(name))
    return NUMBER_WORDS.get(format_cell(value).lower(), value) if is_numeric else value


def _model_file(settings: Record) -> str:
    return format_cell(settings.get("file")) or "MODEL.gguf"


def _is_server_default(name: str, value: object) -> bool:
    if name in SERVER_DEFAULTS:
        return value == SERVER_DEFAULTS[name]
    return name in SETTINGS and value in SETTINGS[name].defaults[:1]


def _comment_on_unknown(settings: Record) -> str:
    """Write a shell comment with the settings for which we know no flag, such as a fork's."""
    unknown = [
        format_cell(f"{name}={format_cell(value)}")
        for name, value in _stated(settings).items()
        if name not in SETTINGS or (role_of(name) is Role.TUNING and SETTINGS[name].server_flag is None)
    ]
    return f"  # and {', '.join(unknown)}" if unknown else ""


def _test_flags(rows: Iterable[Record]) -> list[str]:
    """Write the flags -p, -n, -d and -pg that make llama-bench run the tests of these rows."""
    prompts, generations, combined, depths = [], [], [], []
    for row in rows:
        pp, tg, depth = (format_cell(row.get(name) or 0) for name in ("pp", "tg", "depth"))
        depths.append(depth)
        if tg == "0":
            prompts.append(pp)
        if pp == "0":
            generations.append(tg)
        if pp != "0" and tg != "0":
            combined.append(f"{pp},{tg}")

    words = ["-p", _comma_list(prompts), "-n", _comma_list(generations)]
    if _comma_list(depths) != "0":
        words += ["-d", _comma_list(depths)]
    for sizes in dict.fromkeys(combined):
        words += ["-pg", sizes]
    return words


def _request(test: Record) -> str:
    return name_of_request(test.get("pp") or 0, test.get("tg") or 0, test.get("depth") or 0)


def _comma_list(values: list[str]) -> str:
    return ",".join(dict.fromkeys(values)) or "0"
