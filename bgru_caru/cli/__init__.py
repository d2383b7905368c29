"""The `bgru-caru` command: flags in, text out."""

import sys
from collections.abc import Sequence

from absl import flags

from bgru_caru import __version__
from bgru_caru.cli import evaluate, train
from bgru_caru.cli.options import parse
from bgru_caru.errors import InputError, unknown

COMMANDS = {"train": train, "eval": evaluate}


def main(arguments: Sequence[str] | None = None) -> None:
    """Runs a command. Bad usage exits with 2, and bad input with 1."""
    name, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        if name in ("--help", "-h", "help"):
            print("Usage: bgru-caru COMMAND [--flag=value ...]\n")
            for name, command in COMMANDS.items():
                print(f"  {name:<8}{command.__doc__}")
            print("\nbgru-caru COMMAND --help lists a command's flags.")
        elif name == "--version":
            print(__version__)
        elif name not in COMMANDS:
            raise flags.Error(unknown("command", name, COMMANDS))
        elif (options := parse(name, COMMANDS[name], rest)) is not None:
            COMMANDS[name].run(options)
    except flags.Error as error:
        _fail(f"{str(error).rstrip('.')}. See --help.", 2)
    except (InputError, OSError) as error:
        _fail(str(error), 1)
    except KeyboardInterrupt:
        _fail("Interrupted.", 130)


def _fail(message: str, status: int) -> None:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(status)
