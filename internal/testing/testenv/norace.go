//go:build !race

package testenv

// RaceFlag is the go build flag that matches this test binary, so that the two share compiled packages.
const RaceFlag = "-race=false"
