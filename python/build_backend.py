"""scikit-build-core, and on Linux then auditwheel.

numcast links the system's Abseil and libzip where there are any, so a wheel has to take them along.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from scikit_build_core import build
from scikit_build_core.build import *  # noqa: F403


def build_wheel(  # type: ignore[no-redef]
    wheel_directory: str,
    config_settings: dict[str, Any] | None = None,
    metadata_directory: str | None = None,
) -> str:
    if sys.platform != "linux":
        return str(build.build_wheel(wheel_directory, config_settings, metadata_directory))
    Path(wheel_directory).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=wheel_directory) as folder:
        plain = Path(folder, build.build_wheel(folder, config_settings, metadata_directory))
        whole = Path(folder, "whole")
        subprocess.run(
            [sys.executable, "-m", "auditwheel", "repair", "--wheel-dir", whole, plain], check=True
        )
        (wheel,) = whole.iterdir()
        return wheel.replace(Path(wheel_directory, wheel.name)).name
