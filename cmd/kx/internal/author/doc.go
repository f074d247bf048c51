// Package author serves people who write transforms: it runs the cases of kx test.
package author
