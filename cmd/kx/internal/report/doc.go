// Package report writes results in the format that the user asked for: text, JSON, Markdown, SARIF, JUnit or GitHub's.
package report
