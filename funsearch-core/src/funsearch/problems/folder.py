"""A problem file's copies, laid out in a temporary folder and imported from there.

Real files, because numba, tracebacks and relative paths need them. Only the copies, so that nothing
else beside the original becomes readable.
"""

import atexit
import builtins
import contextlib
import fcntl
import functools
import importlib.util
import os
import shutil
import sys
import tempfile
import traceback
import weakref
from collections.abc import Sequence
from importlib.machinery import FileFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from funsearch.errors import FunSearchError
from funsearch.files import COPIES_PREFIX, as_text
from funsearch.problems.problem_files import CODE, DATA, LINKED, STARTED_IN, copies
from funsearch.records import Task


class Home:
    """Where a problem's code lives. An installed plugin's needs nothing done."""

    readable: tuple[str, ...] = ()
    started_in = ""
    """Where an instance's relative paths start, if hooks may run in another directory."""

    def settle(self) -> None:
        pass

    def entered(self) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def explain(self, error: BaseException) -> str:
        return ""


class Folder(Home):
    """The modules form a package of their own, so that a helper named `utils` meets no other of that name."""

    def __init__(self, task: Task) -> None:
        sweep()
        texts = {path: as_text(content, path) for path, content in copies(task, CODE).items()}
        try:
            self.root = Path(tempfile.mkdtemp(prefix=COPIES_PREFIX)).resolve()
            self.package = self.root.name.replace("-", "_")
            lock = os.open(self.root, os.O_RDONLY)
            fcntl.flock(lock, fcntl.LOCK_EX)
            weakref.finalize(self, _remove, self.root, lock, self.package, os.getpid())
            self.main = self._copy_of(Path(os.path.abspath(task.problem)))
            self._write(task, texts)
        except OSError as error:
            raise FunSearchError(f"cannot copy {task.problem} to a temporary folder: {error}") from None
        self.readable, self.started_in = (str(self.root),), os.getcwd()
        code = [self._copy_of(path) for path in texts]
        self.text = texts.pop(Path(os.path.abspath(task.problem)))
        self.helper_texts = list(texts.values())
        self.helpers = [self._module_name(path) for path in code if path != self.main]
        """The helper modules' full names."""
        local = frozenset(name.split(".")[1] for name in self.helpers)
        if self.helpers and importlib.util.find_spec(self.main.stem.replace(".", "_")) is None:
            local |= {self.main.stem}  # A helper may import the problem's file in turn.
        self._builtins = vars(builtins) | {"__import__": functools.partial(_import, self.package, local)}
        self._has_data = bool(copies(task, DATA) or copies(task, LINKED))
        self._is_current = False
        sys.modules[self.package] = package = ModuleType(self.package)
        package.__path__ = [str(self.main.parent)]
        loader: Any = functools.partial(_Loader, given=self._builtins)
        for parent in {parent for path in code for parent in path.parents if self.root in parent.parents}:
            sys.path_importer_cache[str(parent)] = FileFinder(str(parent), (loader, [".py"]))

    def new_module(self) -> ModuleType:
        """An empty module for the problem's file to run in."""
        module = ModuleType(f"{self.package}.{self.main.stem.replace('.', '_')}")
        vars(module).update(__file__=str(self.main), __package__=self.package, __builtins__=self._builtins)
        sys.modules[module.__name__] = module
        return module

    def make_current(self) -> None:
        """For good, so that a relative path finds only what was copied."""
        os.chdir(self.main.parent)
        self._is_current = True

    def settle(self, imports: Sequence[str] = ()) -> None:
        """Make the folder a worker's own, and import now what each child would have to."""
        self.make_current()
        sys.path.append(str(self.main.parent))  # For `importlib.import_module` and pickles.
        for name in (*self.helpers, *imports):
            # Many are not modules, as in `from math import pi`. A true failure shows where it is used.
            with contextlib.suppress(Exception, SystemExit):
                importlib.import_module(name)

    def entered(self) -> contextlib.AbstractContextManager[None]:
        """Let relative paths find the data."""
        if self._is_current or not self._has_data:
            return contextlib.nullcontext()
        return contextlib.chdir(self.main.parent)

    def explain(self, error: BaseException) -> str:
        """What to add to an error's message: the line of the problem's code that raised it."""
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if frame.filename.startswith(str(self.root))]
        return f" ({os.path.basename(own[-1].filename)}, line {own[-1].lineno})" if own else ""

    def _copy_of(self, original: Path) -> Path:
        # The whole path is kept, so that `../data` leads where it did.
        return self.root / original.relative_to(original.anchor)

    def _module_name(self, path: Path) -> str:
        parts = path.relative_to(self.main.parent).with_suffix("").parts
        return ".".join([self.package, *parts]).removesuffix(".__init__")

    def _write(self, task: Task, texts: dict[Path, str]) -> None:
        code = {path: text.encode() for path, text in texts.items()}  # Python imports no UTF-16.
        for original, content in (copies(task, DATA) | code).items():
            self._copy_of(original).parent.mkdir(parents=True, exist_ok=True)
            self._copy_of(original).write_bytes(content)
        for original in copies(task, LINKED):
            link_into(self.root, self._copy_of(original), original)
        # A relative path may also start from where the command was typed.
        for start in map(self._copy_of, copies(task, STARTED_IN)):
            for entry in start.glob("*"):
                if not os.path.lexists(self.main.parent / entry.name):
                    link_into(self.root, self.main.parent / entry.name, entry)


def link_into(root: Path, link: Path, target: Path) -> None:
    """Make `link`, inside `root`, lead to the target. A folder that is there already gets the entries it lacks."""
    if not link.parent.resolve().is_relative_to(root):
        return  # It lies in a folder that is linked already.
    if not os.path.lexists(link):
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(target)
    elif not link.is_symlink():
        for entry in target.glob("*"):
            link_into(root, link / entry.name, entry)


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, given: dict[str, Any]) -> None:
        super().__init__(name, path)
        self._builtins = given

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = self._builtins
        super().exec_module(module)


def _import(
    package: str,
    local: frozenset[str],
    name: str,
    globals: Any = None,
    locals: Any = None,
    fromlist: Sequence[str] = (),
    level: int = 0,
) -> ModuleType:
    """`__import__`, finding the `local` names inside `package`."""
    top = name.partition(".")[0]
    if top == "funsearch" and not level:
        return _import_ours(name, fromlist)
    if level or top not in local:
        return __import__(name, globals, locals, fromlist, level)
    module = __import__(f"{package}.{name}", fromlist=fromlist)
    return module if fromlist else sys.modules[f"{package}.{top}"]


def _import_ours(name: str, fromlist: Sequence[str]) -> ModuleType:
    """Forks of DeepMind's code have the same package name, and modules of their own in it."""
    try:
        module = __import__(name, fromlist=fromlist)
        lacking = [f"{name}.{each}" for each in fromlist or () if each != "*" and not hasattr(module, each)]
    except ModuleNotFoundError as error:
        if not str(error.name).startswith("funsearch."):
            raise
        lacking = [name]
    if lacking:
        raise ImportError(
            f"this FunSearch has no {lacking[0]}. If it is a fork's, copy its file beside the spec and import it "
            "without `funsearch.`, or delete the import if scoring does not need it"
        )
    return module


def _remove(root: Path, lock: int, package: str, owner: int) -> None:
    if os.getpid() != owner:
        return
    for name in [name for name in list(sys.modules) if name.partition(".")[0] == package]:
        del sys.modules[name]
    shutil.rmtree(root, ignore_errors=True)
    os.close(lock)


@atexit.register
def sweep() -> None:
    """Remove the folders that nobody holds a lock on. Workers are killed, so they cannot do it themselves."""
    with contextlib.suppress(OSError):
        for root in Path(tempfile.gettempdir()).glob(COPIES_PREFIX + "*"):
            with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
                lock = os.open(root, os.O_RDONLY | os.O_NOFOLLOW | os.O_DIRECTORY)
                stack.callback(os.close, lock)
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                # An empty one is new, and about to be locked.
                if os.fstat(lock).st_uid == os.getuid() and os.listdir(lock):
                    shutil.rmtree(root)
