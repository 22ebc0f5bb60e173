"""The batch journal, which records each clip's output name and the files that the batch wrote, so that it can resume.

The stored names of the fields of `JournalEntry` are the file format. Existing journals depend on them.
"""

import itertools
import json
import os
import re
import shutil
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock
import msgspec

from mvface.app.batch.provenance import Provenance
from mvface.app.runtime.sink_table import BATCH_SUFFIXES, SINKS_WITH_METADATA_FILE
from mvface.errors import OutputError
from mvface.outputs.files.metadata import get_metadata_path
from mvface.outputs.files.names import shorten_stem
from mvface.outputs.files.write_errors import translate_write_errors
from mvface.outputs.files.writing import list_partial_paths

JOURNAL_FILE = ".mvface-batch.jsonl"
_LOCK_FILE = ".mvface-batch.lock"
_FORMAT = 2
_RESERVED_NAME_BYTE_COUNT = 55  # limits a stem to 200 bytes


class JournalEntry(msgspec.Struct):
    """The state of one clip.

    Attributes:
        source: The clip's resolved path.
        relative_source: The same from the output directory, which identifies the clip after both have moved.
        output_stem: The file name of its outputs, without the suffix.
        outputs: The provenance of each output that the batch wrote, by kind. It is empty if it is unknown.
        omitted_outputs: The same for each output that the clip cannot have, such as the summary of photos.
        decode_error: The clip's decode error, or an empty string.
        partial_files: The modification time, in ns, of each partial file that the batch left, by file name.
        running_kinds: The output kinds of the clip's job, while it runs.
        files_before_job: The modification times of that job's existing targets and partial files, by file name.
    """

    source: str = msgspec.field(name="source")
    output_stem: str = msgspec.field(name="name")
    outputs: dict[str, Provenance] = msgspec.field(name="finished", default_factory=dict)
    omitted_outputs: dict[str, Provenance] = msgspec.field(name="omitted", default_factory=dict)
    relative_source: str = msgspec.field(name="relative_source", default="")
    decode_error: str = msgspec.field(name="damage", default="")
    partial_files: dict[str, int] = msgspec.field(name="partial_files", default_factory=dict)
    running_kinds: list[str] = msgspec.field(name="running", default_factory=list)
    files_before_job: dict[str, int] = msgspec.field(name="files_before_job", default_factory=dict)


def _parse_entry(line: bytes, journal_path: Path) -> JournalEntry:
    record = {"format": 1} | json.loads(line)
    if record["format"] > _FORMAT:
        raise OutputError(f"{journal_path} has format {record['format']}, expected at most {_FORMAT}; upgrade mvface")
    if record["format"] == 1:  # its jobs wrote directly to their targets
        record["finished"] = {kind: {} for kind in record["begun"]} | record["finished"]
    return msgspec.convert(record, JournalEntry)


@contextmanager
def open_journal(output_directory: Path) -> Iterator[BatchJournal]:
    """Create `output_directory` if necessary, lock it for the duration of the block, and yield its journal.

    Raises:
        OutputError: Another batch holds the lock, or the directory or its journal cannot be used.
    """
    with translate_write_errors(output_directory):
        output_directory.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(output_directory / _LOCK_FILE)
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise OutputError(
                f"another batch is writing to {output_directory}; wait until it ends, or choose another --out-dir"
            ) from None
    try:
        yield BatchJournal(output_directory.absolute())
    finally:
        lock.release()


class BatchJournal:
    """An append-only JSON Lines file in `output_directory`. The last line for a clip supersedes the earlier ones.

    Raises:
        OutputError: The journal cannot be created, read or appended to.
    """

    def __init__(self, output_directory: Path) -> None:
        self._output_directory = output_directory
        self._path = output_directory / JOURNAL_FILE
        self._entries: dict[str, JournalEntry] = {}  # by output stem
        with translate_write_errors(self._path):
            self._path.touch()
            for line in self._path.read_bytes().splitlines():
                with suppress(
                    ValueError, KeyError, TypeError, msgspec.ValidationError
                ):  # a killed process can leave a truncated line
                    entry = _parse_entry(line, self._path)
                    self._entries[entry.output_stem] = entry
        self._used_stems = {_normalize_stem(entry.output_stem) for entry in self._entries.values()}
        self._reserved_stems: set[str] = set()
        self._stems_by_key = {key: stem for stem, entry in self._entries.items() for key in _list_keys(entry)}
        for entry in self._entries.values():
            if entry.running_kinds:  # the previous batch was killed
                self.record_ended(entry)

    def list_written_paths(self) -> set[Path]:
        """Return the resolved path of every output and partial file that the batch wrote."""
        paths: list[Path] = []
        for entry in self._entries.values():
            paths += [self.get_output_path(entry, kind) for kind in entry.outputs]
            paths += [self._output_directory / name for name in entry.partial_files]
            metadata_paths = [get_metadata_path(self.get_output_path(entry, kind)) for kind in SINKS_WITH_METADATA_FILE]
            paths += filter(os.path.lexists, [*metadata_paths, self.get_output_path(entry, "crops")])
        return {path.resolve() for path in paths}

    def list_output_paths(self, kind: str) -> dict[str, Path]:
        """Return each existing output of `kind` that this or an earlier run wrote, by its clip's resolved path."""
        paths = {
            entry.source: self.get_output_path(entry, kind) for entry in self._entries.values() if kind in entry.outputs
        }
        return {source: path for source, path in paths.items() if path.is_file()}

    def reserve_entry(self, clip: Path, signature: Sequence[int] = ()) -> JournalEntry:
        """Return the entry of `clip`, even if it has moved. `signature` is the "clip" value of its provenance.

        A clip without outputs is assigned an unused output stem if it has none, or if another file has taken its own.
        """
        source, relative_source = str(clip.resolve()), ""
        with suppress(ValueError):  # on Windows, the drives may differ
            relative_source = os.path.relpath(source, self._output_directory.resolve())
        keys = source, relative_source, (Path(source).name, *signature)
        stems = (self._stems_by_key[key] for key in keys if key in self._stems_by_key)
        entries = (self._entries[stem] for stem in stems if stem not in self._reserved_stems)
        entry = next(entries, JournalEntry(source, ""))
        has_moved = entry.output_stem and (entry.source, entry.relative_source) != (source, relative_source)
        entry.source, entry.relative_source = source, relative_source
        entry.outputs = {
            kind: provenance for kind, provenance in entry.outputs.items() if self.get_output_path(entry, kind).exists()
        }
        if not entry.output_stem or (not entry.outputs and self._has_files(entry.output_stem)):
            entry.output_stem = self._find_unused_stem(clip)
            self._used_stems.add(_normalize_stem(entry.output_stem))
        self._entries[entry.output_stem] = entry
        self._reserved_stems.add(entry.output_stem)
        if has_moved:
            self._append_entry(entry)
        return entry

    def get_output_path(self, entry: JournalEntry, kind: str) -> Path:
        """Return the path of the output of `entry` of the given `kind`, a key of `BATCH_SUFFIXES`."""
        return self._build_path(entry.output_stem, kind)

    def record_started(self, entry: JournalEntry, kinds: list[str]) -> None:
        """Record that a job is about to write the outputs of `entry` in `kinds`."""
        entry.running_kinds = kinds
        targets = [self.get_output_path(entry, kind) for kind in kinds]
        entry.files_before_job = _read_modification_times(targets + self._list_partial_paths(entry))
        self._append_entry(entry)

    def record_ended(self, entry: JournalEntry, written_outputs: dict[str, Provenance] | None = None) -> None:
        """Record the `written_outputs` of the job of `entry`, by kind, and delete their old partial files."""
        for name, modified_ns in _read_modification_times(self._list_partial_paths(entry)).items():
            if name not in entry.files_before_job:
                entry.partial_files[name] = modified_ns
        for kind in entry.running_kinds:
            target = self.get_output_path(entry, kind)
            if written_outputs and kind in written_outputs:
                entry.outputs[kind] = written_outputs[kind]
                self._delete_partial_files(entry, target)
            elif kind in entry.outputs and not _is_unchanged(target, entry.files_before_job):
                entry.outputs[kind] = {}  # the job may have replaced it just before it was killed
        entry.running_kinds, entry.files_before_job = [], {}
        self._append_entry(entry)

    def _list_partial_paths(self, entry: JournalEntry) -> list[Path]:
        return [path for kind in entry.running_kinds for path in list_partial_paths(self.get_output_path(entry, kind))]

    def _delete_partial_files(self, entry: JournalEntry, target: Path) -> None:
        for path in list_partial_paths(target):
            with suppress(OSError):  # on Windows, a player may have the file open
                if _is_unchanged(path, entry.partial_files):
                    (shutil.rmtree if path.is_dir() else os.unlink)(path)
                entry.partial_files.pop(path.name, None)

    def _append_entry(self, entry: JournalEntry) -> None:
        record = {"format": _FORMAT} | msgspec.to_builtins(entry)  # its own encoder rejects undecodable file names
        with translate_write_errors(self._path), self._path.open("a", encoding="ascii") as file:
            file.write("\n" + json.dumps(record))  # the leading newline terminates a truncated line

    def _build_path(self, stem: str, kind: str) -> Path:
        return self._output_directory / f"{stem}{BATCH_SUFFIXES[kind]}"

    def _find_unused_stem(self, clip: Path) -> str:
        clip = Path(os.path.abspath(clip))  # noqa: PTH100 - `resolve` would replace the name of a symlink
        stem = (clip.name if clip.is_dir() else clip.stem) or "clip"  # a root directory has no name
        numbered_stems = (f"{counter}-{stem}" for counter in itertools.count(2))
        candidates = itertools.chain([stem, f"{clip.parent.name}-{stem}"], numbered_stems)
        # A complete output must not have the name of another clip's partial file, summary or events.
        names = (re.sub(r"\.(partial|summary|events)", r"-\1", name) for name in candidates)
        stems = (shorten_stem(name, _RESERVED_NAME_BYTE_COUNT) for name in names)
        return next(stem for stem in stems if not (_normalize_stem(stem) in self._used_stems or self._has_files(stem)))

    def _has_files(self, stem: str) -> bool:
        # The directory of crops exists from the start of a job, and may hold other files.
        return any(os.path.lexists(self._build_path(stem, kind)) for kind in BATCH_SUFFIXES.keys() - {"crops"})


def _list_keys(entry: JournalEntry) -> list[object]:
    """Return the paths of the clip of `entry` and, if it is gone, its name, size and modification time."""
    keys: list[object] = [entry.source, entry.relative_source or entry.source]
    if not os.path.lexists(entry.source):
        keys += [(Path(entry.source).name, *record["clip"]) for record in entry.outputs.values() if "clip" in record]
    return keys


def _normalize_stem(stem: str) -> str:
    """Return a key that is equal for stems that Windows or macOS treats as the same name."""
    return unicodedata.normalize("NFD", stem).casefold()


def _read_modification_times(paths: list[Path]) -> dict[str, int]:
    """Return the modification time, in ns, of each of `paths` that exists, by file name."""
    times_ns = {}
    for path in paths:
        with suppress(OSError):
            times_ns[path.name] = path.stat().st_mtime_ns
    return times_ns


def _is_unchanged(path: Path, recorded_times_ns: dict[str, int]) -> bool:
    return path.name in recorded_times_ns and _read_modification_times([path]).items() <= recorded_times_ns.items()
