"""The file in which a learner keeps its state, so that an interrupted run can go on."""

import json
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

from irl.agents.task import Task
from irl.settings import as_json
from irl_demos import store
from irl_envs.arrays import Array

SECONDS_BETWEEN = 10.0
_tell = logging.getLogger("irl").info

State: TypeAlias = tuple[dict[str, Any], dict[str, Array]]


class Checkpoint:
    """Does nothing for a task that has no file for it."""

    def __init__(self, task: Task, settings: Any, state: Callable[[], State]) -> None:
        self._task, self._settings, self._state = task, settings, state
        self._saved_at = time.monotonic()

    def earlier(self) -> State | None:
        path = self._task.checkpoint
        if path is None or not path.exists():
            return None
        kind, info, arrays = store.read(path)
        if kind != "checkpoint":
            raise ValueError(f"{path} is not a checkpoint, and would be lost; choose another path")
        for name, value in self._description().items():
            if info["run"].get(name) != value:
                raise ValueError(
                    f"{path} is from an interrupted run whose {name} differs; "
                    "repeat that run to finish it, or delete the file"
                )
        _tell("Resuming from %s, after %s steps.", path, f"{info['steps']:,}")
        return info, arrays

    def save_if_due(self) -> None:
        if time.monotonic() - self._saved_at > SECONDS_BETWEEN:
            self._save()

    @contextmanager
    def saving_if_interrupted(self) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            if self._task.checkpoint is not None:
                self._save()
                _tell("Interrupted. Repeat the run to go on from %s.", self._task.checkpoint)
            raise

    def _save(self) -> None:
        if self._task.checkpoint is not None:
            info, arrays = self._state()
            stored = store.Stored("checkpoint", info | {"run": self._description()}, arrays)
            store.write(self._task.checkpoint, stored, force=True)
        self._saved_at = time.monotonic()

    def _description(self) -> dict[str, Any]:
        task, world, spec = self._task, self._task.world, self._task.world.spec
        described = {
            "agent": type(self._settings).__module__,
            "world": [spec.id, spec.options, store.checksum(spec.arrays)]
            if spec
            else [world.name, str(world.env.observation_space)],
            "env or feature function": task.fingerprint,
            "reward": None if task.weights is None else task.weights.tolist(),
            "discount": task.discount,
            "seed": task.seed,
            **as_json(self._settings),
        }
        for name in ("device", "threads"):  # a run may go on elsewhere
            described.pop(name, None)
        return dict(json.loads(json.dumps(described)))
