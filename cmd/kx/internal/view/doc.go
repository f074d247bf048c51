// Package view shows plans, progress and status to people, on a terminal or in a log.
package view
