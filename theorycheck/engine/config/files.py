"""Reading an experiment file."""

import json
import tomllib
from pathlib import Path
from typing import Any

from theorycheck.errors import InputError


def read(path: Path) -> dict[str, Any]:
    try:
        content = {"name": path.stem, **tomllib.loads(path.read_text(encoding="utf-8-sig"))}
        json.dumps(content, default=str)  # as it will be stored
        return content
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text; save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: is not valid TOML: {error}") from error
    except (RecursionError, ValueError) as error:
        cause = "is nested too deeply" if isinstance(error, RecursionError) else "has a number with too many digits"
        raise InputError(f"{path}: {cause}") from None
