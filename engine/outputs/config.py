"""The settings of a run's outputs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mvface.outputs.field_groups import DEFAULT_FIELD_GROUPS, FieldGroup
from mvface.rendering.layers import DEFAULT_LAYERS


@dataclass(frozen=True)
class OutputConfig:
    """What a run writes, and where.

    Attributes:
        targets: The `Path`, or the (host, port), of each enabled sink, by the sink's name.
        layers: The overlay to draw on the video, or None for no overlay.
        field_groups: The groups of CSV columns and JSON keys to write.
        copies_audio: Whether the video gets the source file's audio.
        records_microphone: Whether it gets the default microphone's audio instead. The source must be live.
        overwrite: Whether existing files may be replaced.
        omits_inapplicable: Whether an output that the source cannot have is omitted, instead of being an error.
    """

    targets: Mapping[str, Any] = field(default_factory=dict)
    layers: frozenset[str] | None = DEFAULT_LAYERS
    field_groups: frozenset[FieldGroup] = DEFAULT_FIELD_GROUPS
    copies_audio: bool = True
    records_microphone: bool = False
    overwrite: bool = False
    omits_inapplicable: bool = False

    @property
    def paths(self) -> list[Path]:
        """The targets that are files or directories."""
        return [target for target in self.targets.values() if isinstance(target, Path)]
