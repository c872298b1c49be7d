"""Log lines that say something about the results near them: the device, build, model and settings."""

import re

from benchdata.table import Record
from benchdata.text.side_words import parse_label
from benchdata.text.spellings import as_settings, column_name

DEVICE = re.compile(r"(?:ggml_vulkan: (\d{1,3}) = |^\s*Device (\d{1,3}): |Device description: )(.+)")
BACKEND = re.compile(r"^\s*Backend \d+/\d+(?:: | \()(\w+)")
BUILD_BELOW_TABLE = re.compile(r"^\s*build: `?([0-9a-f]{7,40})`? \((\d{1,9})\)", re.IGNORECASE)
BUILD_IN_LOG = re.compile(r"\bbuild *: (?:(\d{1,9}) \(|b(\d{1,9})-)([0-9a-f]{7,40})\b")
MODEL_FILE = re.compile(r"""(?:loading model ['"]|loaded meta data .* from )(?:.*[/\\])?([^/\\]+\.gguf)""")
CRASH = re.compile(r"^(?:CUDA|ROCm|HIP) error: |\(core dumped\)|^Segmentation fault|^Killed$")


def devices_in(output: str) -> list[str]:
    """The GPUs that a program's banners name."""
    return list(
        dict.fromkeys(_name(device) for line in output.splitlines() if (device := DEVICE.search(line)))
    )


def _name(device: re.Match[str]) -> str:
    return re.split(r" \([^()]*\) \||, ", device[3])[0].strip()


class Banners:
    def __init__(self) -> None:
        self.devices: list[str] = []
        self.backend: str | None = None
        self.build: Record = {}
        self.model_file: str | None = None
        self.next_settings: Record = {}  # batched-bench's, for the table that follows
        self.speaker: str | None = None  # the tool whose results came first after the device's banner
        self.silent: set[str] = set()  # the tools that have printed results without one

    def take(self, line: str, table: list[Record]) -> bool:
        """Note a banner, given the rows of the table above it. Returns whether the line was one."""
        if "n_kv_max = " in line:
            pairs = re.findall(r"\b(\w+) = (-?\w+)", line)
            self.next_settings = as_settings({column_name(name): value for name, value in pairs})
        elif device := DEVICE.search(line):
            is_further = int(device[1] or device[2] or 0) > 0
            self.devices = [*self.devices[: 16 * is_further], _name(device)]
            self.speaker = None
        elif backend := BACKEND.search(line):
            self.backend, self.devices = backend[1], []
        elif build := BUILD_BELOW_TABLE.search(line):
            side = parse_label(line[build.end() :]).side
            for record in table:
                record |= {"info_build_commit": build[1], "info_build_number": int(build[2])}
                record["side"] = side or record.get("side")
        elif build := BUILD_IN_LOG.search(line):
            self.build = {"info_build_commit": build[3], "info_build_number": int(build[1] or build[2])}
        elif model := MODEL_FILE.search(line):
            self.model_file = model[1]
        else:
            return False
        return True

    def settings(self, record: Record) -> Record:
        """What the banners above add to a result."""
        tool, found = record["tool"], dict(self.build)
        self.speaker = self.speaker or tool
        # In before and after pasted together, a tool that names no device must not inherit one halfway.
        if self.devices and (tool == self.speaker or tool not in self.silent):
            found["device"] = ", ".join(self.devices)
        else:
            self.silent.add(tool)
        if self.model_file and tool == "timings":  # which name no model themselves
            found["file"] = self.model_file
        return found | ({"backend": self.backend} if self.backend and record["phase"] == "op" else {})
