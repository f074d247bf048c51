// Package engine is kx as a library: it reads manifests, transforms and lints them, plans against a cluster and applies
// the plan.
//
// Every call takes an [Input], which says what to read and which steps to run. [Render], [Lint], [Graph] and
// [PlanOffline] need no cluster. [Connect] gives a [Cluster], which plans, applies and reports status.
//
// Calls return results and report progress as [Event] values; nothing is printed, and there is no global state. Problems
// with the input come as [Findings], each with its file and line. Secret values are masked everywhere but in the objects
// that Render returns.
package engine
