// Package origin finds out what a field depends on, by experiment: it changes an input, renders again, and compares.
// That needs no knowledge of templates or script languages, only that the same input gives the same objects.
//
// One mechanism answers three questions. FindSensitive says which fields depend on a secret. Index says which line of
// which file sets a field. Chart.Unused says which values change nothing.
package origin
