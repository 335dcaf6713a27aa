"""One run's work on one dataset. Each step's result is kept under a fingerprint of all that it was made from, so a step
that is up to date is never repeated, and one that is not is never used."""

import json
from collections.abc import Callable, Collection, Iterable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from synth_assets.errors import InputError
from synth_assets.output import publishing
from synth_assets.output.destination import claimed
from synth_assets.output.files import atomic, remove_partials, require_space
from synth_assets.output.fingerprints import code_version, content_digest, fingerprint, table_digest
from synth_assets.output.private import Store
from synth_assets.output.publishing import CURRENT, REJECTED, SYNTHETIC, files_under
from synth_assets.output.staging import remove_staging, staging_folder
from synth_assets.output.tiles import TileFile, gather_tiles, plan_stamp
from synth_assets.output.workers import LEAST_ROW_BYTES, Progress, fill
from synth_assets.pipeline import drift
from synth_assets.pipeline.dataset import Dataset
from synth_assets.pipeline.findings import GATES, REPORT, SUMMARIES
from synth_assets.pipeline.listener import Listener, Withheld
from synth_assets.pipeline.steps import FITTING, MODEL, PROFILE, STEPS
from synth_assets.quality import sql
from synth_assets.tables.ingest import ingest
from synth_assets.tables.schema import Table

if TYPE_CHECKING:
    from synth_assets.model.sampling.plan import Plan

NAMES = (SYNTHETIC, MODEL, GATES, SUMMARIES, REPORT, PROFILE, REJECTED, f"{REJECTED}/{GATES}", f"{REJECTED}/{REPORT}")
SOURCE_VERSION = "source-version"


def step_code_version(dataset: Dataset, step: str) -> str:
    """Changes with the package and with the config keys that the step reads."""
    return fingerprint(code_version(), dataset.config.model_dump(include=set(STEPS[step].keys)))


class Build(ExitStack):
    """Holds the output folder against other runs from its first use until it is closed."""

    def __init__(self, dataset: Dataset, listener: Listener, *, unattended: bool = False) -> None:
        super().__init__()
        self.dataset, self.config, self.out = dataset, dataset.config, dataset.out
        self.listener = listener
        self.unattended = unattended
        self.computed: set[str] = set()  # the steps that this run could not reuse
        self._results: dict[str, Any] = {}
        self._digests: dict[Path, str] = {}

    @cached_property
    def store(self) -> Store:
        claim = claimed(self.out, [*NAMES, *self._exports], "run", self.dataset.source, self.listener.waiting)
        private = self.enter_context(claim)
        remove_partials(private)
        return Store(private)

    @cached_property
    def staging(self) -> Path:
        return staging_folder(self.store.folder, self.out, shared=bool(self.config.cluster))

    @cached_property
    def plan(self) -> Plan:
        config = self.config
        self._pinned(filter(None, [config.at]))
        return self.result("model").plan(
            config.rows, config.seed, at=config.at, where=config.where, mix=config.mix or None
        )

    def version(self, step: str) -> str:
        own: Any = None
        if step == "real_table":
            own = self._source_version()
        elif step in FITTING:
            own = self._pinned(self.dataset.layers)
        elif step == "tiles":
            own = [tile.name for tile in self.result("tiles").values()]
        elif step == "summaries":
            own = self._sql_version
        return fingerprint(step, step_code_version(self.dataset, step), own, [*map(self.version, STEPS[step].needs)])

    def place(self, step: str) -> Path:
        return self.store.place(step, self.version(step))

    def result(self, step: str) -> Any:
        """What an earlier step made, in this run or another."""
        if step not in self._results:
            if step == "tiles":
                self._results[step] = self._require_all(
                    gather_tiles(plan_stamp(self.plan), self.staging, self._published)
                )
            elif self.store.has(step, version := self.version(step)):
                self._results[step] = self.store.load(step, version)
            else:
                raise self._out_of_date(step)
        return self._results[step]

    def make(self, step: str, make: Callable[[Build, Path], Any] | None = None) -> Any:
        """The step's result, computed only if the stored one was made from something else."""
        version, make = self.version(step), make or STEPS[step].make
        if make and not self.store.has(step, version):
            result = make(self, self.store.begin(step, version))
            self._require_unchanged(self.dataset.layers)
            self.store.commit(step, version, result)
            self._results[step] = result
            self.computed.add(step)
        return self.result(step)

    def read(self, upstream: Any = None) -> Table:
        """The real table, from the source file or else from the value of the user's asset."""
        files = [self.config.source] if self.config.source else []
        require_space(self.out, (self.config.rows or 0) * LEAST_ROW_BYTES)  # their true size is known after the fit
        given = None if files else ingest(upstream, self.config)
        with atomic(self.store.folder / SOURCE_VERSION) as partial:
            partial.write_text(self._pinned(files)[0] if given is None else table_digest(given.rows))

        def read_file(build: Build, folder: Path) -> Table:
            table = ingest(files[0], self.config) if given is None else given
            self._require_unchanged(files)
            (folder / PROFILE).write_text(json.dumps(drift.profile(table, self.config), indent=1))
            return table

        return self.make("real_table", read_file)

    def changes(self) -> list[str]:
        """How the source differs from the one that was last published, where a person should look."""
        last = self.out / CURRENT / PROFILE
        now = self.place("real_table") / PROFILE
        return drift.changes(json.loads(last.read_bytes()), json.loads(now.read_bytes())) if last.exists() else []

    def draw(self, redo: Collection[str], on_progress: Callable[[Progress], None]) -> set[str]:
        """Stage the tiles that are missing and those in `redo`, and give their keys."""
        config = self.config
        at = [config.at] if config.at else []
        options: dict[str, Any] = {"redo": redo, "workers": config.workers, "cluster": config.cluster}
        try:
            tiles, drawn = fill(
                self.result("model"), self.plan, self.staging, self._published, on_progress=on_progress, **options
            )
        finally:
            if at and self._pinned(at) != [content_digest(at[0])]:
                remove_staging(self.store.folder)
        self._require_unchanged(at)
        self._results["tiles"] = self._require_all(tiles)
        if drawn:
            self.computed.add("tiles")
        return drawn

    def reject(self) -> None:
        publishing.reject(self.out, {name: self.place("report") / name for name in (GATES, REPORT)})

    def publish(self) -> str:
        """Publish, trusting no other step to have run: a selection of assets can bypass every blocking check."""
        self._results.clear()
        tiles = self.result("tiles")
        if failures := self.result("report").failures:
            raise Withheld(f"Not published. These gates failed: {', '.join(gate.name for gate in failures)}.")
        if self.unattended and (changes := self.changes()):
            raise Withheld(drift.explain(changes))
        files = {f"{SYNTHETIC}/{tile.name}": self.staging / tile.name for tile in tiles.values()}
        files |= {
            name: publishing.reusable_export(self.out, name, files) or self._export(name) for name in self._exports
        }
        files |= files_under(self.place("model") / MODEL, MODEL)
        for step, name in (("report", GATES), ("report", REPORT), ("summaries", SUMMARIES), ("real_table", PROFILE)):
            files[name] = self.place(step) / name
        version = publishing.publish(self.out, files, "run")
        remove_staging(self.store.folder)
        return version

    @property
    def _exports(self) -> list[str]:
        return [f"{SYNTHETIC}.{suffix}" for suffix in self.config.formats]

    def _export(self, name: str) -> Path:
        from synth_assets.output.exports import export

        export(self.staging, path := self.staging.parent / name)
        return path

    @property
    def _published(self) -> Path:
        return self.out / CURRENT / SYNTHETIC

    @cached_property
    def _sql_version(self) -> str:
        return sql.load_models(self.config).version

    def _source_version(self) -> str:
        if not (record := self.store.folder / SOURCE_VERSION).exists():
            raise self._out_of_date("real_table")
        return record.read_text()

    def _require_all(self, found: dict[str, TileFile]) -> dict[str, TileFile]:
        if missing := [tile.key for tile in self.plan.tiles if tile.key not in found]:
            raise InputError(f"Tiles are missing, damaged or out of date: {', '.join(missing)}. Run the whole job.")
        return dict(sorted(found.items()))

    def _out_of_date(self, step: str) -> InputError:
        return InputError(f"{step} is missing or out of date. Materialize it first, or run the whole job.")

    def _pinned(self, paths: Iterable[Path]) -> list[str]:
        """The files' digests as this run first saw them."""
        return [self._digests.get(path) or self._digests.setdefault(path, content_digest(path)) for path in paths]

    def _require_unchanged(self, paths: Iterable[Path]) -> None:
        for path in paths:
            if self._pinned([path]) != [content_digest(path)]:
                raise InputError(f"{path} changed while it was being read. Run again once it is whole.")
