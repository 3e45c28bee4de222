"""Refuse an image that was built for another release."""

import sys
from pathlib import Path
from zipfile import ZipFile

from pyutils.task.errors import InputError
from pyutils.task.files import staged_code


def check_image() -> None:
    """An image keeps its lock beside its environment, and a task in a container is staged with the pipeline's."""
    for code in filter(Path.is_file, staged_code()):
        with ZipFile(code) as bundle:
            for name in (name for name in bundle.namelist() if name.startswith("containers/")):
                built = Path(sys.prefix).parent / "locks" / Path(name).name
                if built.is_file() and built.read_bytes() != bundle.read(name):
                    raise InputError(
                        f"--container: this image was built from another {name} than this pipeline has, so its "
                        f"packages differ. Build it again with containers/build.sh {built.stem}, and give that one."
                    )
