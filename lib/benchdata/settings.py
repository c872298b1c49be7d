"""The settings that we know: their spellings, roles, defaults and flags.

Any other column of a result is a setting too, such as a fork's option or an operation's parameter.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

FIRST_BUILD = 1000  # a lower build number is a packager's or a shallow clone's
AUTO = -1  # as llama-bench prints it for fa and ngl


class Role(Enum):
    WORK = auto()  # how much was computed: rows that differ in it never pair
    MODE = auto()  # another kind of work, which a user may still want to compare
    MODEL = auto()
    MACHINE = auto()
    BUILD = auto()
    TUNING = auto()  # what a sweep may choose
    LABEL = auto()  # from a heading, or from the name of a file
    REMARK = auto()


@dataclass(frozen=True)
class Setting:
    """One setting. Its name is llama-bench's Markdown title, where it has one.

    - defaults: the values that llama-bench leaves out of its table; the first is the usual one.
    - other_default: the first and last build that had another default, and that value.
    - bench_flag, server_flag: how llama-bench and llama-server take it.
    - bench_separator: what llama-bench puts between the parts of one value, where the others take commas.
    - server_words: all that the server takes for a value, where that is not the flag and the value.
    """

    role: Role
    spellings: tuple[str, ...] = ()
    defaults: tuple[Any, ...] = ()
    other_default: tuple[int, float, Any] | None = None
    bench_flag: str | None = None
    server_flag: str | None = None
    bench_separator: str = ","
    server_words: Mapping[Any, str] = field(default_factory=dict)


def _tuning(flag: str, *spellings: str, default: Any = None, **fields: Any) -> Setting:
    """A setting for which llama-bench and the server share a flag."""
    if default is not None:
        fields["defaults"] = (default,)
    return Setting(Role.TUNING, spellings, bench_flag=flag, server_flag=flag, **fields)


SETTINGS = {
    "pp": Setting(Role.WORK, ("n_prompt",)),
    "tg": Setting(Role.WORK, ("n_gen",)),
    "depth": Setting(Role.WORK, ("n_depth",)),
    "B": Setting(Role.WORK, ("b", "pl", "npl")),
    "op": Setting(Role.WORK, ("op_name", "ggml op")),
    "op_params": Setting(Role.WORK, ("op parameters",)),
    "its_test": Setting(Role.WORK),  # a user's own column `test`
    "pp_shared": Setting(Role.MODE, ("is_pp_shared",)),
    "tg_separate": Setting(Role.MODE, ("is_tg_separate",)),
    "embd": Setting(
        Role.MODE, ("embeddings",), (0,), bench_flag="-embd", server_words={0: "", 1: "--embeddings"}
    ),
    "variant": Setting(Role.MODE),  # the rest of a test's name
    "metric": Setting(Role.WORK),  # which time it is, such as ttft
    "model": Setting(Role.MODEL, ("model_type",)),
    "quant": Setting(Role.MODEL),
    "size": Setting(Role.MODEL, ("model size",)),
    "params": Setting(Role.MODEL),
    "file": Setting(Role.MODEL, ("model_filename",)),
    "device": Setting(Role.MACHINE, ("gpu_info", "gpu", "device_description")),
    "cpu": Setting(Role.MACHINE, ("cpu_info",)),
    "backend": Setting(Role.MACHINE, ("backends", "backend_name")),
    **dict.fromkeys(["commit", "branch", "version", "release", "revision", "tag"], Setting(Role.BUILD)),
    **dict.fromkeys(["heading", "name", "folder", "label", "path", "setup"], Setting(Role.LABEL)),
    **dict.fromkeys(["note", "notes", "comment", "comments", "remark", "remarks"], Setting(Role.REMARK)),
    "threads": _tuning("-t", "n_threads", "th"),
    "threads_batch": Setting(Role.TUNING, ("n_threads_batch",), server_flag="-tb"),
    "fa": _tuning(
        "-fa",
        *("flash_attn", "flashattention", "flash attention"),
        defaults=(0, AUTO),
        other_default=(9437, math.inf, AUTO),
        server_words={0: "-fa off", 1: "-fa on", AUTO: "-fa auto"},
    ),
    "n_batch": _tuning("-b", "batch size", default=2048, other_default=(FIRST_BUILD, 2412, 512)),
    "n_ubatch": _tuning("-ub", "microbatch size", "ub", default=512),
    "type_k": _tuning("-ctk", "k type", "ctk", default="f16"),
    "type_v": _tuning("-ctv", "v type", "ctv", default="f16"),
    "ngl": _tuning(
        "-ngl",
        *("n_gpu_layers", "gpu layers"),
        defaults=(99, AUTO),
        other_default=(9437, math.inf, AUTO),
        server_words={AUTO: "-ngl auto"},
    ),
    "n_cpu_moe": _tuning("-ncmoe", "ncmoe", default=0),
    "sm": _tuning("-sm", "split_mode", "split mode", default="layer"),
    "main_gpu": _tuning("-mg", "main gpu", default=0),
    "ts": _tuning(
        "-ts", "tensor_split", "tensor split", default=0, bench_separator="/", server_words={0: ""}
    ),
    "ot": _tuning(
        "-ot",
        "tensor_buft_overrides",
        "tensor overrides",
        default="none",
        bench_separator=";",
        server_words={"none": ""},
    ),
    "dev": _tuning("-dev", "devices", default="auto", bench_separator="/", server_words={"auto": ""}),
    "cpu_mask": _tuning("-C", default="0x0"),
    "cpu_strict": _tuning("--cpu-strict", default=0),
    "poll": _tuning("--poll", default=50),
    "mmap": _tuning(
        "-mmp", "use_mmap", default=1, other_default=(7755, 8246, 0), server_words={0: "--no-mmap", 1: ""}
    ),
    "dio": _tuning(
        "-dio", "use_direct_io", default=0, other_default=(7718, 7754, 1), server_words={0: "", 1: "-dio"}
    ),
    # It replaced mmap and dio in the summer of 2026. For its first weeks, the default was `mmap`.
    "lm": _tuning("-lm", "load_mode", "load mode", defaults=("auto", "mmap")),
    "lazy_mode": _tuning("-lzm", default="auto"),
    "nkvo": _tuning("-nkvo", "no_kv_offload", default=0, server_words={0: "", 1: "-nkvo"}),
    "nopo": _tuning("-nopo", "no_op_offload", default=0, server_words={0: "", 1: "--no-op-offload"}),
    "noh": _tuning("--no-host", "no_host", default=0, server_words={0: "", 1: "--no-host"}),
    "rpk": _tuning("--repack", "repack", default=1, server_words={0: "--no-repack", 1: ""}),
    "fitt": _tuning("-fitt", "fit_target", default=0, server_words={0: ""}),
    "fitc": _tuning("-fitc", "fit_min_ctx", default=0, server_words={0: ""}),
    "defrag_thold": _tuning("-dt", default=-1),
    "mmq": Setting(Role.TUNING, ("mul_mat_q",)),
    "f16_kv": Setting(Role.TUNING),
}
NAMES_BY_SPELLING = {spelling: name for name, setting in SETTINGS.items() for spelling in setting.spellings}


def with_role(*roles: Role) -> list[str]:
    """List the names of the settings that have one of these roles."""
    return [name for name, setting in SETTINGS.items() if setting.role in roles]


def role_of(name: str) -> Role | None:
    return SETTINGS[name].role if name in SETTINGS else None


def defaults_of(name: str) -> tuple[Any, ...]:
    return SETTINGS[name].defaults if name in SETTINGS else ()


# Which set-up a row is from, in the order in which a caption names it.
PLACES = ["model", *with_role(Role.MACHINE), "heading", "name"]
# The columns in which people name a build. A column `build` is kept as `info_build`.
BUILD_COLUMNS = ["info_build", *with_role(Role.BUILD)]
