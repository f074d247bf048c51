// Package ssa knows server-side apply: what body to send for a manifest, and how that goes onto a live object.
package ssa
