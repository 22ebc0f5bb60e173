"""The installed version. It has its own module because importlib.metadata is slow to import."""

from importlib.metadata import version

__version__ = version("mvface")
