#!/bin/sh
# Builds CPython as a library for WASI, in the current folder. It needs zig, make, python3.13 and apt-get.
set -eu
archive=python3.13_3.13.5.orig.tar.xz
sha256=93e583f243454e6e9e4588ca2c2662206ad961659863277afcdb96801647d640

# Debian's archive is the release of python.org, byte for byte. Without apt-get, put a copy here under that name.
if [ ! -f $archive ]; then
	mkdir -p apt/lists/partial
	# shellcheck disable=SC2016 # apt-get fills in the variable.
	mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m 1 '/debian/$')
	# The hash below vouches for the archive, so this machine need not know the keys of that release.
	echo "deb-src [trusted=yes] $mirror trixie main" >apt/sources.list
	set -- -o "Dir::Etc::sourcelist=$PWD/apt/sources.list" -o Dir::Etc::sourceparts=- \
		-o "Dir::State::lists=$PWD/apt/lists" -o "Dir::Cache=$PWD/apt"
	apt-get -q "$@" update
	apt-get -q "$@" source --download-only python3.13
fi
echo "$sha256  $archive" | sha256sum -c -
rm -rf cpython
mkdir cpython
tar -xf $archive -C cpython --strip-components=1
cd cpython

# These modules are of no use in the sandbox, or are large and have a stand-in that is written in Python.
cat >Modules/Setup.local <<'SETUP'
*disabled*
_asyncio _socket select _lsprof _zoneinfo _decimal _elementtree _pickle _statistics _uuid
_codecs_cn _codecs_hk _codecs_iso2022 _codecs_jp _codecs_kr _codecs_tw _multibytecodec
_interpreters _interpchannels _interpqueues xxsubtype xxlimited xxlimited_35
SETUP

export SOURCE_DATE_EPOCH=0
CONFIG_SITE=Tools/wasm/config.site-wasm32-wasi ./configure --quiet \
	--host=wasm32-wasi --build="$(./config.guess)" --with-build-python=python3.13 --prefix=/ \
	--disable-test-modules --disable-ipv6 --without-doc-strings --without-mimalloc --with-pymalloc --with-pkg-config=no \
	CC='zig cc --target=wasm32-wasi' AR='zig ar' RANLIB='zig ranlib' OPT=-DNDEBUG CFLAGS='-O2 -g0 -w -fwrapv'
# Zig's libc declares these, but WASI does not have them.
sed -i -E '/define HAVE_(PTHREAD_H|MMAP|SETGROUPS|TIMERFD_CREATE|LIBINTL_H) /d' pyconfig.h
make -s -j"$(getconf _NPROCESSORS_ONLN)" libpython3.13.a Modules/expat/libexpat.a Modules/_hacl/libHacl_Hash_SHA2.a
