#!/bin/sh
# Builds guest.wasm and LICENSES in the current folder, which holds QuickJS from library.sh. It needs zig and npm.
set -eu
guest=$(dirname "$0")
yaml=js-yaml-4.1.1
sha256=948181607d4fb62dde7b9e04a62d89b20e62cd0c5659ceb711bc31768d00436f

[ -f $yaml.tgz ] || npm pack --silent "js-yaml@${yaml##*-}" >/dev/null
echo "$sha256  $yaml.tgz" | sha256sum --quiet -c -
tar -xzf $yaml.tgz

zig cc --target=wasm32-wasi -std=gnu23 -O2 -g0 -s -funsigned-char -DNDEBUG -Wall -Wextra -Werror \
	-isystem quickjs --embed-dir=package/dist -Wl,-z,stack-size=1048576 \
	-o guest.wasm "$guest"/*.c quickjs/libquickjs.a

{
	printf '==== QuickJS-ng ====\n\n' && cat quickjs/LICENSE
	printf '\n==== js-yaml ====\n\n' && cat package/LICENSE
	libc=$(zig env | sed -n 's/.*\.lib_dir = "\(.*\)",/\1/p')/libc
	printf '\n==== wasi-libc ====\n\n' && cat "$libc/wasi/LICENSE" "$libc/wasi/LICENSE-MIT"
	printf '\n==== musl ====\n\n' && cat "$libc/musl/COPYRIGHT"
} >LICENSES
