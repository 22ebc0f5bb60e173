"""The documented commands and options, argument errors, and import discipline."""

import importlib.metadata
import subprocess
import sys

import pytest
from support import write_clip

from mvface.app.cli.main import app
from mvface.app.cli.options import insert_default_addresses
from mvface.sources.devices import camera

RECORDING_OPTIONS = "--overlay --microphone --start --end --camera-mode"
DOCUMENTED_OPTIONS = {
    "gui": "--models --settings",
    "cameras": "--measure --camera-mode",
    "track": f"{RECORDING_OPTIONS} "
    "--video --csv --jsonl --pts --opentrack --max-faces --method --smoothing --focal-px --realtime --fps "
    "--models --overwrite --out-dir --write --jobs --cluster --independent --rotate --fields "
    "--parquet --summary --crops",
    "monitor": f"{RECORDING_OPTIONS} "
    "--video --csv --events --report --settings --forward --method --focal-px --realtime --fps --models "
    "--overwrite --rotate --fields --driver --out-dir --write --jobs --cluster",
    "label": "--models --out --seed --effort --device --overwrite",
    "train": "--fine-tune --base --labels --out --recipe --seed --effort --device --overwrite",
    "evaluate": "--measure --method --models --out --overwrite",
}


def get_options(command):
    parameters = app.commands[command].params
    return {parameter.opts[0]: parameter for parameter in parameters if parameter.param_type_name == "option"}


def test_commands_and_options_match_the_documentation():
    expected = {command: set(names.split()) for command, names in DOCUMENTED_OPTIONS.items()}
    assert {command: set(get_options(command)) for command in app.commands} == expected


@pytest.mark.parametrize(
    ("command", "option", "expected"),
    [
        ("track", "--method", "hybrid clm smr"),
        ("track", "--write", "csv video jsonl parquet summary crops"),
        ("monitor", "--write", "csv video events report"),
        ("train", "--device", "auto cpu cuda"),
        ("train", "--recipe", "shipped smr smr-l2 sdm sdm+ rfrv-clm 1d-h 1d-v 2d-g 2d-gmh 2d-gmv 2d-d"),
    ],
)
def test_option_choices_match_the_documentation(command, option, expected):
    assert set(get_options(command)[option].type.choices) == set(expected.split())


def test_released_measure_names_remain():
    names = "stills clips angles finding motion eyelids blinks confidence pose speed search"
    assert set(get_options("evaluate")["--measure"].type.choices) >= set(names.split())


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("track", {"--max-faces": 1, "--method": "hybrid", "--smoothing": 1, "--focal-px": None, "--jobs": 1}),
        ("train", {"--recipe": "shipped", "--seed": 0, "--effort": 1, "--device": "auto"}),
    ],
)
def test_option_defaults_match_the_documentation(command, expected):
    assert {name: get_options(command)[name].default for name in expected} == expected


@pytest.mark.parametrize("command", DOCUMENTED_OPTIONS)
def test_help_shows_the_usage_of_each_command(run_cli, command):
    result = run_cli(command, "-h")
    assert result.returncode == 0 and result.stdout.startswith(f"Usage: mvface {command}")


def test_version_prints_the_package_version(run_cli):
    result = run_cli("--version")
    assert (result.returncode, result.stdout) == (0, f"mvface {importlib.metadata.version('mvface')}\n")


def test_cameras_lists_indices_and_names(run_cli, monkeypatch):
    monkeypatch.setattr(camera, "list_cameras", lambda: [camera.Camera(2, "Front")])
    assert run_cli("cameras").stdout == "2\tFront\n"


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("--smoothing=nan", "not a finite number"),
        ("--focal-px=inf", "not a finite number"),
        ("--focal-px=0", "not in the range"),
        ("--method=HYBRID", "not one of 'hybrid'"),
        ("--opentrack=localhost:0", "expected HOST:PORT"),
        ("--jobs=2", "require --out-dir"),
    ],
)
def test_invalid_argument_prints_usage_and_exits_with_2(run_cli, argument, cause):
    result = run_cli("track", "demo", argument)
    assert result.returncode == 2 and result.stderr.startswith("Usage: mvface track") and cause in result.stderr


def test_train_rejects_labels_with_a_baseline_recipe(run_cli, tmp_path):
    label_path = tmp_path / "labels.npz"
    label_path.touch()
    result = run_cli("train", tmp_path, "--out", tmp_path / "models", "--recipe", "sdm", "--labels", label_path)
    assert result.returncode == 2 and "cannot be combined with a baseline --recipe" in result.stderr


def test_opentrack_address_is_optional():
    assert insert_default_addresses(["--opentrack", "a.mp4"]) == ["--opentrack=127.0.0.1:4242", "a.mp4"]
    assert insert_default_addresses(["0", "--opentrack"]) == ["0", "--opentrack=127.0.0.1:4242"]
    assert insert_default_addresses(["--opentrack", "[::1]:9"]) == ["--opentrack", "[::1]:9"]


def list_imported_modules(*arguments):
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import mvface.app.__main__"
    result = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True)
    return set(result.stdout.splitlines()[-1].split())


def test_help_imports_no_heavy_module():
    imported = list_imported_modules("--help")
    assert "click" in imported
    assert not imported & {"numpy", "numba", "onnxruntime", "PySide6", "av", "importlib.metadata"}


def test_track_imports_no_unused_heavy_module(tmp_path, demo_images):
    clip = write_clip(tmp_path / "clip.mp4", demo_images[:3])
    list_imported_modules("track", clip, "--csv", tmp_path / "first.csv")  # fills the cache: compiling imports SciPy
    imported = list_imported_modules("track", clip, "--csv", tmp_path / "second.csv")
    assert "onnxruntime" in imported
    assert not imported & {"torch", "PySide6", "cv2", "jinja2", "scipy._lib", "pyarrow", "numba.np.arraymath"}


@pytest.mark.parametrize("prefix", [["gui", "demo"], ["track", "demo", "--max-faces"], []])
def test_usage_error_does_not_echo_url_credentials(run_cli, prefix):
    result = run_cli(*prefix, "rtsp://user:SECRET@camera.invalid/live?key=SECRET")
    assert result.returncode == 2 and "rtsp://camera.invalid" in result.stderr and "SECRET" not in result.stderr
