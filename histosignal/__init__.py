"""histosignal in Python: read a run's results, encode one slide, or test your own embeddings.

    import histosignal as hs

    hs.load_results("results").verdicts

Importing it is quick, because each function's libraries are loaded when it is first used.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from histosignal.analyses import atlas, benchmark, tissues
    from histosignal.encoding import encode
    from histosignal.results import Plot, Results, load_results
    from histosignal.slides import Slide, open_slide
    from pyutils.task.errors import InputError, SlideError

__all__ = [
    "InputError",
    "Plot",
    "Results",
    "Slide",
    "SlideError",
    "atlas",
    "benchmark",
    "encode",
    "load_results",
    "open_slide",
    "tissues",
]

_MODULES = {
    "histosignal.analyses": ("atlas", "benchmark", "tissues"),
    "histosignal.encoding": ("encode",),
    "histosignal.results": ("Plot", "Results", "load_results"),
    "histosignal.slides": ("Slide", "open_slide"),
    "pyutils.task.errors": ("InputError", "SlideError"),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(importlib.import_module(module), name)
    raise AttributeError(f"module 'histosignal' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
