// Package ssa knows server-side apply: what body to send for a manifest, who owns which field of a live object, and how
// two versions of an object differ.
package ssa
