"""The `bgru-caru` command: flags in, text out."""

import errno
import importlib
import os
import signal
import sys
import threading
from collections.abc import Sequence
from types import ModuleType

from absl import flags
from tqdm import tqdm

from bgru_caru import __version__
from bgru_caru.cli.options import parse
from bgru_caru.cli.terminal import say
from bgru_caru.errors import InputError, unknown

COMMANDS = (
    *("check", "train", "eval", "predict", "explain", "serve"),
    *("audit", "suggest", "tune", "compare", "upgrade"),
)


def main(arguments: Sequence[str] | None = None) -> None:
    """Runs a command. Bad input exits with 1, bad usage with 2, and a worse model with 3."""
    name, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    resumes = " The same command resumes." if name == "train" else ""
    # As an exception, so that what is half written gets removed.
    signal.signal(signal.SIGTERM, lambda *_: _fail(f"Terminated.{resumes}", 143))
    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    # Its own lock is one for processes, which starts a watcher that outlives a killed command.
    tqdm.set_lock(threading.RLock())
    try:
        if name in ("--help", "-h", "help"):
            print("Usage: bgru-caru COMMAND [--flag=value ...]\n")
            for name in COMMANDS:
                print(f"  {name:<9}{command_module(name).__doc__}")
            print("\nbgru-caru COMMAND --help lists a command's flags.")
        elif name == "--version":
            print(__version__)
        elif name not in COMMANDS:
            raise flags.Error(unknown("command", name, COMMANDS))
        elif (parsed := parse(name, command_module(name), rest)) is not None:
            status = command_module(name).run(*parsed)
            sys.stdout.flush()
            if status:
                sys.exit(status)
    except flags.Error as error:
        _fail(f"{str(error).rstrip('.')}. See --help.", 2)
    except BrokenPipeError:  # Such as `| head`. Python would complain again as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except OSError as error:
        full = any(os.strerror(code) in str(error) for code in (errno.ENOSPC, errno.EDQUOT))
        _fail(f"{error}.{' Free some disk space.' * full}{resumes}", 1)
    except InputError as error:
        _fail(str(error), 1)
    except KeyboardInterrupt:
        _fail(f"Interrupted.{resumes}", 130)


def command_module(name: str) -> ModuleType:
    """Imported on demand, so that one command doesn't wait for what the others need."""
    return importlib.import_module(f"{__name__}.{'evaluate' if name == 'eval' else name}")


def _fail(message: str, status: int) -> None:
    say(f"Error: {message}")
    sys.exit(status)
