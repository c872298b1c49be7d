"""What a run is going to do."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from labbook.llamacpp.building import Build
from labbook.llamacpp.commands import Command, parse_command


@dataclass(frozen=True)
class Plan:
    """`typed` has each side's command. Its first word stands for the side's build, where there is one."""

    typed: Mapping[str, str]
    launches: int
    timeout: float | None = None
    warm_up: int = 0
    cool_down: float = 0
    builds: Mapping[str, Build] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for line in self.typed.values():
            parse_command(line)  # a mistake shows before anything is built or written

    def command(self, side: str) -> Command:
        command = parse_command(self.typed[side])
        if side not in self.builds:
            return command
        return replace(command, words=[str(self.builds[side].program), *command.words[1:]])
