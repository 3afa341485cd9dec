"""`speechenh-tool GROUP COMMAND`: the programs that steps call. Each module here is a group."""

import pkgutil
import sys
from importlib import import_module

from speechenh.cli.running import run


def main() -> None:
    groups = [module.name for module in pkgutil.iter_modules(__path__)]
    group, *arguments = sys.argv[1:] or [""]
    if group not in groups:
        asked = group in ("-h", "--help")
        usage = f"Usage: speechenh-tool GROUP COMMAND ...\nGroups, each with its own --help: {', '.join(groups)}"
        print(usage, file=sys.stdout if asked else sys.stderr)
        sys.exit(0 if asked else 1)
    run(lambda words: import_module(f"{__name__}.{group}").app(words), arguments, extra="recipes")
