"""What a worker is sent, and how it comes to run exactly the code that the run began with."""

import pickle
import sys
from annotationlib import Format, get_annotations
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import lru_cache
from io import BytesIO
from operator import getitem
from pathlib import Path
from tempfile import TemporaryDirectory
from types import FunctionType, LazyImportType
from typing import Any

import cloudpickle

from theorycheck.engine.config.experiment import Experiment
from theorycheck.engine.config.section import ConfigError
from theorycheck.engine.config.user_code import UserCode, is_users_file
from theorycheck.engine.run.blocks import one_thread
from theorycheck.engine.run.provenance import check_same, software_for
from theorycheck.errors import InputError

CACHED: Any = type(lru_cache(len))


@dataclass(frozen=True, eq=False, kw_only=True)
class Parcel:
    """An experiment, with the code and the software that it must be run with."""

    experiment: Experiment | bytes  # pickled once, if it is to travel
    code: UserCode
    software: dict[str, str]
    remote_run: str | None  # on a cluster, whose workers outlive a run: what tells this one from the others


@dataclass(frozen=True, eq=False)
class Task[Result]:
    parcel: Parcel
    work: Callable[[Experiment], Result]

    def __call__(self) -> Result:
        parcel = self.parcel
        with one_thread():
            experiment = _unpickled(each) if isinstance(each := parcel.experiment, bytes) else each
            check_same(parcel.software, software_for(experiment), "a worker")
            if parcel.remote_run and parcel.code.homes:
                if not any((folder := Path(_folder_for(parcel.remote_run).name)).iterdir()):
                    parcel.code.copy_to(folder)
                experiment = experiment.model_copy(update={"folder": folder})
            try:
                with self._unchanged_code(experiment).importable():
                    result = self.work(experiment)
            except ConfigError as error:
                raise InputError(f"{experiment.source}: {error}") from None
            self._unchanged_code(experiment)
        return result

    def _unchanged_code(self, experiment: Experiment) -> UserCode:
        if (code := experiment.user_code()).digest != self.parcel.code.digest:
            names = ", ".join(path.name for path, _ in self.parcel.code.sources.values())
            raise InputError(
                f"{experiment.source}: the code in {names} has been edited since the run began; "
                "run the same command again"
            )
        return code


def pickled(experiment: Experiment) -> bytes:
    """The user's own modules go by value: a worker may not find them, and the session may hold another version."""
    functions, buffer = experiment.user_functions(), BytesIO()
    owners = {sys.modules.get(getattr(getattr(each, "func", each), "__module__", "")) for each in functions}
    with ExitStack() as stack:
        for module in filter(None, owners):
            if is_users_file(getattr(module, "__file__", None)):
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            _Pickler(buffer).dump(experiment)
        except (TypeError, pickle.PicklingError) as error:
            raise InputError(
                f"{experiment.source}: its function cannot be sent to workers ({error}); "
                'run with jobs=1, or name it as "module:function"'
            ) from None
    return buffer.getvalue()


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        """For what cloudpickle cannot send: a lazy import, annotations that cannot be evaluated, a cached function."""
        if isinstance(obj, LazyImportType):
            return getitem, ([obj.resolve()], 0)
        if isinstance(obj, FunctionType):
            try:
                get_annotations(obj)
            except NameError:
                obj.__annotations__ = get_annotations(obj, format=Format.STRING)
        by_value = {"__main__", *cloudpickle.list_registry_pickle_by_value()}
        if isinstance(obj, CACHED) and obj.__module__ in by_value:
            return _cached, (obj.__wrapped__, obj.cache_parameters())
        return super().reducer_override(obj)


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Callable[..., Any]:
    return lru_cache(**parameters)(function)


@lru_cache(maxsize=2)
def _unpickled(content: bytes) -> Experiment:
    experiment: Experiment = pickle.loads(content)
    return experiment


@lru_cache(maxsize=16)
def _folder_for(run: str) -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="theorycheck-")
