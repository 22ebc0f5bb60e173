import json

import pytest

from mvface.training.baselines.recipes import BASELINE_RECIPES
from mvface.training.export.bundle_writer import BundleWriter
from mvface.training.recipe import Recipe
from mvface.training.recipe_names import RecipeName


@pytest.mark.parametrize("recipe", [Recipe(), *BASELINE_RECIPES.values()])
def test_manifest_records_every_recipe_field(tmp_path, recipe):
    writer = BundleWriter(tmp_path)
    writer.record_recipe(recipe)
    writer.write_manifest()
    assert json.loads((tmp_path / "manifest.json").read_text())["recipe"].keys() == vars(recipe).keys()


def test_every_baseline_name_has_recipe():
    assert {RecipeName.SHIPPED, *BASELINE_RECIPES} == set(RecipeName)
