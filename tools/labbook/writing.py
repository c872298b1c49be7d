"""Write files so that a full disk or an interrupt leaves the earlier ones as they were."""

import os
from collections.abc import Mapping
from pathlib import Path


def write_whole(contents: Mapping[Path, bytes]) -> None:
    """Write each file under another name, and rename them only once all are complete."""
    targets = {path.resolve(): data for path, data in contents.items()}
    drafts = {path: path.with_name(f".{path.name}.{os.getpid()}.part") for path in targets}
    try:
        for path, data in targets.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            drafts[path].write_bytes(data)
        for path, draft in drafts.items():
            draft.replace(path)
    finally:
        for draft in filter(Path.exists, drafts.values()):
            draft.unlink()


def is_free(path: Path) -> bool:
    """Tell whether writing there would lose nothing."""
    return not path.exists() or (path.is_file() and path.stat().st_size == 0)
