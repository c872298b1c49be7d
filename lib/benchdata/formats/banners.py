"""Log lines that say something about the results near them: the device, build, model and settings."""

import re

from benchdata.table import COMMIT, Record
from benchdata.text.side_words import parse_label
from benchdata.text.spellings import as_settings, column_name

MAX_DEVICES = 17
DEVICE = re.compile(
    r"(?:ggml_vulkan: (?P<vulkan_index>\d{1,3}) = "  # `ggml_vulkan: 0 = Radeon 780M (radv) | uma: 1`
    r"|^\s*Device (?P<index>\d{1,3}): "  # `  Device 0: NVIDIA RTX 4090, compute capability 8.9`
    r"|Device description: )(?P<description>.+)"
)
END_OF_DEVICE_NAME = re.compile(r" \([^()]*\) \||, ")  # ` (radv) |` or `, `
BACKEND = re.compile(r"^\s*Backend \d+/\d+(?:: | \()(\w+)")  # `Backend 1/2: CUDA0`
# `build: 1a2b3c4 (5649)`
BUILD_BELOW_TABLE = re.compile(r"^\s*build: `?([0-9a-f]{7,40})`? \((\d{1,9})\)", re.IGNORECASE)
# `build: 5649 (1a2b3c4)` or `build : b5649-1a2b3c4`
BUILD_IN_LOG = re.compile(r"\bbuild *: (?:(\d{1,9}) \(|b(\d{1,9})-)([0-9a-f]{7,40})\b")
# `loading model 'models/tiny.gguf'` or `loaded meta data with 20 key-value pairs from models/tiny.gguf`
MODEL_FILE = re.compile(r"""(?:loading model ['"]|loaded meta data .* from )(?:.*[/\\])?([^/\\]+\.gguf)""")


def devices_in(output: str) -> list[str]:
    """List the GPUs that a program's banners name, each once."""
    matches = map(DEVICE.search, output.splitlines())
    names = [_device_name(match) for match in matches if match]
    return list(dict.fromkeys(names))


def _device_name(match: re.Match[str]) -> str:
    return END_OF_DEVICE_NAME.split(match["description"])[0].strip()


class Banners:
    """Takes a text line by line, and keeps what its latest banners say."""

    def __init__(self) -> None:
        self.devices: list[str] = []
        self.backend: str | None = None
        self.build: Record = {}
        self.model_file: str | None = None
        self.table_settings: Record = {}  # batched-bench's, for the table that follows
        self.tool_of_devices: str | None = None  # whose results came first after the devices' banner
        self.tools_without_devices: set[str] = set()  # those that have printed results without one

    def take(self, line: str, table_above: list[Record]) -> bool:
        """Note a banner, and return whether the line was one.

        llama-bench names its build below its table, so that banner is written into `table_above`.
        """
        if "n_kv_max = " in line:
            pairs = re.findall(r"\b(\w+) = (-?\w+)", line)
            self.table_settings = as_settings({column_name(name): value for name, value in pairs})
        elif device := DEVICE.search(line):
            self._add_device(device)
        elif backend := BACKEND.search(line):
            self.backend = backend[1]
            self.devices = []
        elif build := BUILD_BELOW_TABLE.search(line):
            side = parse_label(line[build.end() :]).side
            for record in table_above:
                record |= {COMMIT: build[1], "info_build_number": int(build[2])}
                record["side"] = side or record.get("side")
        elif build := BUILD_IN_LOG.search(line):
            self.build = {COMMIT: build[3], "info_build_number": int(build[1] or build[2])}
        elif model := MODEL_FILE.search(line):
            self.model_file = model[1]
        else:
            return False
        return True

    def take_result(self, record: Record) -> Record:
        """Note that a result stands here. Return what the banners above add to it."""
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

    def pop_table_settings(self) -> Record:
        """Return the settings from batched-bench's banner, and forget them: they hold for one table."""
        settings = self.table_settings
        self.table_settings = {}
        return settings

    def _add_device(self, match: re.Match[str]) -> None:
        starts_list = int(match["vulkan_index"] or match["index"] or 0) == 0
        earlier = [] if starts_list else self.devices[: MAX_DEVICES - 1]
        self.devices = [*earlier, _device_name(match)]
        self.tool_of_devices = None
