"""The command line: `python -m ceras run train.py [arguments]` and `python -m ceras doctor`."""

import argparse
import os
import runpy
import sys
from pathlib import Path

from ceras.common.version import __version__
from ceras.compat.aliases import alias_keras
from ceras.compat.notebook_exports import restore_numpy_aliases, script_globals
from ceras.compat.workers import follow_main_module


def _own_arguments(arguments: list[str]) -> list[str]:
    """What follows a script is its own, options and `--` included."""
    if arguments[:1] == ["run"]:
        for place, argument in enumerate(arguments[1:], 2):
            if not argument.startswith("-"):
                return arguments[:place]
    return arguments


def _doctor(parser: argparse.ArgumentParser, options: argparse.Namespace) -> int:
    from ceras.doctor import full_report, report  # A script that is run needs none of it.

    if not options.full:
        if options.device is not None or options.output is not None:
            parser.error("--device and --output are for the full report. Add --full.")
        return report()
    path = Path("ceras-report.txt" if options.output is None else options.output)
    try:
        return full_report(path, options.device)
    except BrokenPipeError:
        raise
    except (OSError, ValueError) as error:
        parser.error(str(error))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m ceras")
    parser.add_argument("--version", action="version", version=f"ceras {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    doctor = commands.add_parser("doctor", help="test and time the devices, for a bug report")
    doctor.add_argument(
        "--full", action="store_true", help="test every kind of kernel, and write a report"
    )
    doctor.add_argument("--device", help="with --full: an id such as gpu:1 (default: every GPU)")
    doctor.add_argument("--output", help="with --full: the report (default: ceras-report.txt)")
    run = commands.add_parser("run", help="run a Keras script, unchanged, on ceras")
    run.add_argument(
        "--keep-tensorflow",
        action="store_true",
        help="use the installed TensorFlow for everything but Keras",
    )
    run.add_argument("script", help="the Python file")
    run.add_argument("arguments", nargs="*", help="passed to the script")
    own = _own_arguments(sys.argv[1:])
    options = parser.parse_args(own)
    if options.command == "doctor":
        try:
            status = _doctor(doctor, options)
            print(end="", flush=True)  # Under pythonw, `sys.stdout` is None.
        except BrokenPipeError:  # A reader such as `head` has seen enough.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            status = 1
        sys.exit(status)
    script = Path(options.script)
    if not script.is_file():
        run.error(f"there is no file {options.script!r}. Give the path of a Python script.")
    try:
        alias_keras(options.keep_tensorflow)
    except ModuleNotFoundError as error:
        run.error(str(error))
    restore_numpy_aliases()
    follow_main_module()
    sys.argv = sys.argv[len(own) :]
    if not sys.flags.safe_path:
        sys.path[0] = str(script.resolve().parent)
    runpy.run_path(str(script.absolute()), script_globals(), "__main__")


if __name__ == "__main__":
    main()
