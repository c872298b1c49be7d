"""Log lines that say something about the results near them: the device, build, model and settings."""

import re
from operator import itemgetter

from benchdata.formats.figures import Found
from benchdata.table import COMMIT, Record
from benchdata.text.lines import MAX_LINE_LENGTH
from benchdata.text.side_words import parse_label
from benchdata.text.spellings import as_settings, column_name

MAX_DEVICES = 17
DEVICE = re.compile(
    r"(?:ggml_vulkan: (?P<vulkan_index>\d{1,3}) = "  # `ggml_vulkan: 0 = Radeon 780M (radv) | uma: 1`
    r"|^\s*Device (?P<index>\d{1,3}): "  # `  Device 0: NVIDIA RTX 4090, compute capability 8.9`
    r"|Device description: )(?P<description>.+)"
)
# `using device CUDA0 (NVIDIA H200) (0000:00:05.0) - 142000 MiB free`, which is all that a server says
USED_DEVICE = re.compile(r": using device \w+ \((.+)\) \([^()]*\) - \d+ MiB free")
END_OF_DEVICE_NAME = re.compile(r" \([^()]*\) \||, ")  # ` (radv) |` or `, `
BACKEND = re.compile(r"^\s*Backend \d+/\d+(?:: | \()(\w+)")  # `Backend 1/2: CUDA0`
# `build: 1a2b3c4 (5649)`
BUILD_BELOW_TABLE = re.compile(r"(?i:^\s*build: `?([0-9a-f]{7,40})`? \((\d{1,9})\))")
# `build: 5649 (1a2b3c4)` or `build : b5649-1a2b3c4`
BUILD_IN_LOG = re.compile(r"\bbuild *: (?:(\d{1,9}) \(|b(\d{1,9})-)([0-9a-f]{7,40})\b")
# `loading model 'models/tiny.gguf'` or `loaded meta data with 20 key-value pairs from models/tiny.gguf`
MODEL_FILE = re.compile(r"""(?:loading model ['"]|loaded meta data .* from )(?:.*[/\\])?([^/\\]+\.gguf)""")
BUFFER = re.compile(r" (\w+) (model|KV|RS|compute) buffer size = +(\d+\.\d+) MiB")
NEW_ALLOCATION = re.compile(r"loaded meta data with |: n_ctx += ")  # of a model, or of a context
BANNERS = [DEVICE, BACKEND, BUILD_BELOW_TABLE, BUILD_IN_LOG, MODEL_FILE]
SIGNATURE = re.compile("|".join(["n_kv_max = ", *(banner.pattern for banner in BANNERS)]))
KEY_WORDS = re.compile(r"n_kv_max|ggml_vulkan|Device|Backend|build|Build|BUILD|\.gguf")  # quicker to search


def devices_in(output: str) -> list[str]:
    """List the GPUs that a program's banners name, each once."""
    matches = map(DEVICE.search, output.splitlines())
    names = [_device_name(match) for match in matches if match]
    return list(dict.fromkeys(names or USED_DEVICE.findall(output)))


def buffers_in(output: str) -> dict[str, float]:
    """Return the MiB of each buffer that a program's log names, such as `CUDA0 KV`, at its largest."""
    largest: dict[str, float] = {}
    for allocation in NEW_ALLOCATION.split(output):
        sizes: dict[str, float] = {}
        for device, kind, size in BUFFER.findall(allocation):
            name = f"{device} {kind}"
            # A model can have several caches, but its one compute buffer may be announced twice.
            sizes[name] = float(size) + (0 if kind == "compute" else sizes.get(name, 0))
        largest |= {name: size for name, size in sizes.items() if size > largest.get(name, 0)}
    return largest


def _device_name(match: re.Match[str]) -> str:
    return END_OF_DEVICE_NAME.split(match["description"])[0].strip()


def add_banners(results: list[Found], lines: list[str]) -> None:
    """Add to each result what the banners among these lines say of it, unless it says so itself."""
    result_lines = {number for number, _ in results}
    banner_lines = [
        (number, line)
        for number, line in enumerate(lines, 1)
        if KEY_WORDS.search(line) and number not in result_lines and len(line) <= MAX_LINE_LENGTH
    ]
    banners = Banners()
    items: list[tuple[int, Record | str]] = [*results, *banner_lines]
    for _, item in sorted(items, key=itemgetter(0)):
        if isinstance(item, str):
            banners.take_line(item)
        else:
            banners.take_result(item)


class Banners:
    """Takes a text's lines and results in their order, and keeps what its latest banners say."""

    def __init__(self) -> None:
        self.devices: list[str] = []
        self.backend: str | None = None
        self.build: Record = {}
        self.model_file: str | None = None
        self.tool_of_devices: str | None = None  # whose results came first after the devices' banner
        self.tools_without_devices: set[str] = set()  # those that have printed results without one
        self.table: list[Record] = []  # the results of the latest table
        self.table_settings: Record = {}  # batched-bench's, for that table
        self.next_table_settings: Record = {}

    def take_line(self, line: str) -> None:
        if "n_kv_max = " in line:
            pairs = re.findall(r"\b(\w+) = (-?\w+)", line)
            self.next_table_settings = as_settings({column_name(name): value for name, value in pairs})
        elif device := DEVICE.search(line):
            self._add_device(device)
        elif backend := BACKEND.search(line):
            self.backend = backend[1]
            self.devices = []
        elif build := BUILD_BELOW_TABLE.search(line):
            side = parse_label(line[build.end() :]).side
            for record in self.table:
                record |= {COMMIT: build[1], "info_build_number": int(build[2])}
                record["side"] = side or record.get("side")
            self.table = []
        elif build := BUILD_IN_LOG.search(line):
            self.build = {COMMIT: build[3], "info_build_number": int(build[1] or build[2])}
        elif model := MODEL_FILE.search(line):
            self.model_file = model[1]

    def take_result(self, record: Record) -> None:
        if not self.table or self.table[0]["info_table"] != record.get("info_table"):
            self.table = []
            self.table_settings, self.next_table_settings = self.next_table_settings, {}
        if "info_table" in record:
            self.table.append(record)
            record |= self.table_settings
        record |= {name: value for name, value in self._settings(record).items() if record.get(name) is None}

    def _settings(self, record: Record) -> Record:
        tool = record["tool"]
        if self.tool_of_devices is None:
            self.tool_of_devices = tool
        settings = dict(self.build)
        # In before and after pasted together, a tool that names no device must not inherit one halfway.
        if self.devices and (tool == self.tool_of_devices or tool not in self.tools_without_devices):
            settings["device"] = ", ".join(self.devices)
        else:
            self.tools_without_devices.add(tool)
        if self.model_file and tool == "timings":  # which name no model themselves
            settings["file"] = self.model_file
        if self.backend and record["phase"] == "op":
            settings["backend"] = self.backend
        return settings

    def _add_device(self, match: re.Match[str]) -> None:
        starts_list = int(match["vulkan_index"] or match["index"] or 0) == 0
        earlier = [] if starts_list else self.devices[: MAX_DEVICES - 1]
        self.devices = [*earlier, _device_name(match)]
        self.tool_of_devices = None
