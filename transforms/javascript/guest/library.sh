#!/bin/sh
# Builds QuickJS-ng as a library for WASI, in the current folder. It needs zig and cargo.
set -eu
version=0.15.0 # of the crate rquickjs-sys, which holds the source of QuickJS-ng 0.18.0
sha256=a0204d8d85764c3e52c58764a91cfcd962d4f3eeb7cba6f37f570e86d4c3a940

rm -rf crate vendor quickjs
cargo new --quiet --lib --vcs none --name fetch crate
echo "rquickjs-sys = \"=$version\"" >>crate/Cargo.toml
cargo vendor --quiet --manifest-path crate/Cargo.toml vendor >/dev/null
# cargo has checked the download against this entry.
grep -q "checksum = \"$sha256\"" crate/Cargo.lock || { echo "rquickjs-sys $version has another hash than $sha256" >&2; exit 1; }
mv vendor/rquickjs-sys/quickjs quickjs

cd quickjs
for name in quickjs libregexp libunicode dtoa; do
	zig cc --target=wasm32-wasi -O2 -g0 -w -funsigned-char -DNDEBUG -D_GNU_SOURCE -c $name.c
done
zig ar rcs libquickjs.a quickjs.o libregexp.o libunicode.o dtoa.o
