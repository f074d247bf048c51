#!/bin/sh
# `make demo` runs this against a throw-away control plane.
set -eu
cd "$(dirname "$0")"

show() {
	printf '\n$ %s\n' "$*"
	"$@"
}

show kx plan
show kx apply --yes
show kx plan --detailed-exitcode
show kx status
show kx output image
