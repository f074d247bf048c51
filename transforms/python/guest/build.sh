#!/bin/sh
# Builds guest.wasm and LICENSES in the current folder, which holds CPython from library.sh. It needs zig, and
# python3.13 with pip.
set -eu
guest=$(dirname "$0")
wheel=pyyaml-6.0.3-cp313-cp313-musllinux_1_2_x86_64.whl
sha256=eda16858a3cab07b80edaf74336ece1f986ba330fdb8ee0d6c0d68fe82bc96be

# PyYAML has no wheel for every platform at once. Only the Python files of this one are used.
[ -f $wheel ] || python3.13 -m pip download --quiet --no-deps --only-binary :all: --platform musllinux_1_2_x86_64 pyyaml==6.0.3
echo "$sha256  $wheel" | sha256sum --quiet -c -
python3.13 -m zipfile --extract $wheel pyyaml

PYTHONHASHSEED=0 python3.13 -B "$guest/freeze.py" cpython/Lib pyyaml/yaml "$guest/kx.py" "$guest"/_kx_*.py

zig cc --target=wasm32-wasi -mexec-model=reactor -std=gnu23 -O2 -g0 -s -DNDEBUG -Wall -Wextra -Werror \
	-isystem cpython -isystem cpython/Include -Wl,-z,stack-size=2097152 \
	-o guest.wasm "$guest"/*.c frozen.c \
	cpython/libpython3.13.a cpython/Modules/expat/libexpat.a cpython/Modules/_hacl/libHacl_Hash_SHA2.a \
	-ldl -lwasi-emulated-signal -lwasi-emulated-getpid -lwasi-emulated-process-clocks

{
	printf '==== CPython ====\n\n' && cat cpython/LICENSE
	printf '\n==== Software that is part of CPython ====\n\n'
	sed -n '/^Licenses and Acknowledgements for Incorporated Software/,$p' cpython/Doc/license.rst
	printf '\n==== HACL*, part of CPython ====\n\n' && sed '/\*\//q' cpython/Modules/_hacl/Hacl_Hash_SHA2.c
	printf '\n==== PyYAML ====\n\n' && cat pyyaml/pyyaml-*.dist-info/licenses/LICENSE
	libc=$(zig env | sed -n 's/.*\.lib_dir = "\(.*\)",/\1/p')/libc
	printf '\n==== wasi-libc ====\n\n' && cat "$libc/wasi/LICENSE" "$libc/wasi/LICENSE-MIT"
	printf '\n==== musl ====\n\n' && cat "$libc/musl/COPYRIGHT"
} >LICENSES
