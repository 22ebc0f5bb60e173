"""Real-time tracking of 68 face landmarks, from frontal to profile."""

import os

import lazy_loader

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # onnxruntime reads this once, at import

# __init__.pyi lists the public API. Names load on first use, so `mvface --help` imports neither numba nor onnxruntime.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
