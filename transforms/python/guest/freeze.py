"""Compiles the modules that are built into the interpreter, and writes them as frozen.c and frozen.bin.

Usage: freeze.py STANDARD_LIBRARY PACKAGE_OR_MODULE...
"""

import marshal
import sys
from collections.abc import Iterator
from pathlib import Path

# Whatever needs processes, sockets, a terminal or a C library that is not built in is left out.
STANDARD_LIBRARY = """
    __future__ _colorize _compat_pickle _markupbase _opcode_metadata _pydecimal _pylong _strptime _threading_local
    _weakrefset argparse ast base64 bisect calendar collections colorsys configparser contextlib contextvars copy copyreg
    csv dataclasses datetime decimal difflib dis enum fnmatch fractions functools gettext glob graphlib hashlib heapq hmac
    html http/__init__ importlib/__init__ importlib/_abc importlib/abc importlib/resources inspect
    ipaddress json keyword linecache locale logging/__init__ numbers opcode operator pathlib pickle pkgutil platform pprint
    queue quopri random re reprlib secrets shlex shutil signal sre_compile sre_constants sre_parse statistics string
    stringprep struct tempfile textwrap threading token tokenize tomllib traceback types typing urllib/__init__
    urllib/parse uuid warnings weakref xml/__init__ xml/etree xml/parsers
""".split()
ENCODINGS = """
    __init__ aliases ascii base64_codec charmap cp1252 cp437 hex_codec idna latin_1 punycode raw_unicode_escape
    unicode_escape utf_16 utf_16_be utf_16_le utf_32 utf_32_be utf_32_le utf_8 utf_8_sig
""".split()


def sources(root: Path, name: str) -> Iterator[tuple[Path, Path]]:
    """Yields each file of a module or package, with its path from the root."""
    place = root / name
    for file in sorted(place.rglob("*.py")) if place.is_dir() else [place.with_suffix(".py")]:
        yield file, file.relative_to(root)


def main(library: Path, others: list[Path]) -> None:
    wanted = [(library, name) for name in STANDARD_LIBRARY + [f"encodings/{name}" for name in ENCODINGS]]
    wanted += [(other.parent, other.stem) for other in others]
    code, rows = bytearray(), []
    for root, name in wanted:
        for file, path in sources(root, name):
            is_package = path.stem == "__init__"
            module = ".".join((path.parent if is_package else path.with_suffix("")).parts)
            compiled = marshal.dumps(compile(file.read_bytes(), f"<frozen {module}>", "exec", optimize=2))
            rows.append(f'{{"{module}", code + {len(code)}, {len(compiled)}, {int(is_package)}}},\n')
            code += compiled
    Path("frozen.bin").write_bytes(code)
    Path("frozen.c").write_text(
        '#include <Python.h>\nstatic const unsigned char code[] = {\n#embed "frozen.bin"\n};\n'
        f"const struct _frozen kx_frozen_modules[] = {{\n{''.join(rows)}{{0}}}};\n"
    )


main(Path(sys.argv[1]), [Path(argument) for argument in sys.argv[2:]])
