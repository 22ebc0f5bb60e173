"""Writes a model directory. Existing models in it stay usable until the new ones are complete."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from mvface.alignment.cascade import Stage
from mvface.alignment.clm.hough_forest import Forests
from mvface.attributes.head_pose import PoseModel
from mvface.geometry.pose_regions import RegionMap
from mvface.geometry.shape_model import ShapeModel
from mvface.model_bundle import (
    FOREST_MANIFEST_KEYS,
    FORMAT_VERSION,
    MANIFEST_FILE,
    SHAPE_FILE,
    ModelBundle,
    compute_checksum,
    load_models,
)


class BundleWriter:
    """Collects model files in a staging `directory`, and their entries in `manifest`. See `create_bundle`."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.manifest: dict[str, Any] = {"format_version": FORMAT_VERSION, "stages": [], "forests": []}

    def get_stage_paths(self, stage_count: int) -> list[Path]:
        """Return the paths to which `stage_count` stages must be exported."""
        return [self.directory / f"stage{index + 1}.onnx" for index in range(stage_count)]

    def register_stages(self, stages: list[Stage]) -> None:
        """Add `stages`, already exported to `get_stage_paths`, to the manifest."""
        self.manifest["stages"] = [
            {"file": path.name, "width_px": stage.width_px, "step_size": stage.step_size, "layout": stage.layout}
            for path, stage in zip(self.get_stage_paths(len(stages)), stages, strict=True)
        ]

    def write_forests(self, levels: list[Forests]) -> None:
        """Write one file for each of `levels`, and add them to the manifest."""
        for index, forests in enumerate(levels):
            path = self.directory / f"forests{index + 1}.npz"
            np.savez_compressed(path, nodes=forests.nodes, leaves=forests.leaves, depths=forests.depths)
            settings = {key: getattr(forests, field) for key, field in FOREST_MANIFEST_KEYS.items()}
            self.manifest["forests"].append({"file": path.name, **settings})

    def write_shape_file(
        self, shape_model: ShapeModel, region_map: RegionMap, pose_model: PoseModel, annotation_bias: np.ndarray
    ) -> None:
        """Write `shape_model` and the models defined on its params. `annotation_bias` is in the model frame."""
        np.savez(
            self.directory / SHAPE_FILE,
            region_axes=region_map.axes,
            pose_weights=pose_model.weights,
            lean=annotation_bias,
            mean=shape_model.mean,
            modes=shape_model.modes,
            deviations=shape_model.mode_std,
            gap_pairs=shape_model.gap_pairs,
        )

    def record_recipe(self, recipe: Any) -> None:
        """Add the dataclass `recipe` to the manifest."""
        self.manifest["recipe"] = asdict(recipe)

    def record_base_recipe(self) -> None:
        """Keep the recipe of the copied models as provenance, before they are fine-tuned."""
        self.manifest.setdefault("base_recipes", []).append(self.manifest.pop("recipe", {}))

    def record_component_recipe(self, component_name: str, recipe: Any) -> None:
        """Add the dataclass `recipe` of an optional component to the manifest."""
        self.manifest.setdefault("recipe", {})[component_name] = asdict(recipe)

    def record_step_size_errors(self, error_by_step_size: dict[float, float]) -> None:
        """Add a baseline cascade's validation errors, `error_by_step_size`, to the manifest."""
        self.manifest["held_out_error_by_step_size"] = error_by_step_size

    def mark_as_baseline(self) -> None:
        """Record that the bundle relies on the shipped models for detection and confidence."""
        self.manifest["is_published_method"] = True

    def copy_models(self, directory: Path) -> None:
        """Start from the models in `directory`, or raise `ModelError`."""
        load_models(directory)  # validates the manifest and the files
        self.manifest = json.loads((directory / MANIFEST_FILE).read_bytes()) | {"format_version": FORMAT_VERSION}
        for name in self.manifest["sha256"]:
            shutil.copyfile(directory / Path(name).name, self.directory / Path(name).name)

    def load_models(self) -> ModelBundle:
        """Return the models that have been written so far."""
        self.write_manifest()
        return load_models(self.directory)

    def write_manifest(self) -> list[Path]:
        """Write the manifest into the staging directory, and return the paths of the files that it lists."""
        paths = sorted(path for path in self.directory.iterdir() if path.name != MANIFEST_FILE)
        self.manifest["sha256"] = {path.name: compute_checksum(path) for path in paths}
        (self.directory / MANIFEST_FILE).write_text(json.dumps(self.manifest, indent=2) + "\n", encoding="utf-8")
        return paths


@contextmanager
def create_bundle(output_directory: Path) -> Iterator[BundleWriter]:
    """Yield a writer. On success, move its files into `output_directory`, the manifest last."""
    with tempfile.TemporaryDirectory(dir=output_directory) as staging_directory:
        writer = BundleWriter(Path(staging_directory))
        yield writer
        for path in (*writer.write_manifest(), writer.directory / MANIFEST_FILE):
            path.replace(output_directory / path.name)
