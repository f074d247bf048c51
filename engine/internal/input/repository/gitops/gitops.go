// Package gitops has what the readers of Flux's and Argo CD's objects share. A reader turns an object such as a
// HelmRelease into a Delivery: kx's own sources and steps, which give what the controller would install.
package gitops

import (
	"context"
	"errors"
	"fmt"

	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// Reader reads the objects of one controller.
type Reader interface {
	// Name is the kind of unit that the controller's clusters are.
	Name() string
	// Delivers reports whether objects of a kind make the controller install others.
	Delivers(id object.ID) bool
	// Claims returns the paths that an object asks of repositories.
	Claims(o Object, cluster Cluster) []Claim
	// Read returns what an object delivers. It skips fields of the wrong type, which lint reports from the schema.
	Read(ctx context.Context, o Object, cluster Cluster) []*Delivery
}

// Cluster is what a reader may know of the cluster that an object is in, and of the world.
type Cluster interface {
	// Find returns an object that the repository puts into the cluster.
	Find(id object.ID) (Object, bool)
	// FindAnywhere also takes an object of that kind and name from elsewhere in the repository, as one that was applied
	// by hand to start the cluster.
	FindAnywhere(id object.ID) (Object, bool)
	// All returns the cluster's objects of a kind.
	All(group, kind string) []Object
	// Checkout returns the files of a repository: the working tree if it is this one, and otherwise a download.
	Checkout(ctx context.Context, origin Origin) (Checkout, error)
	// ChartFile returns a file of a chart. Its error is fs.ErrNotExist if the chart has none of that name.
	ChartFile(ctx context.Context, chart project.Chart, name string) ([]byte, error)
	// ReadValues returns a file of values, given its path or address, with stand-ins for what SOPS has encrypted.
	ReadValues(ctx context.Context, location string) ([]byte, error)
}

// Origin names a repository as a controller's object does.
type Origin struct {
	Address string
	// Ref is a branch, a tag or a commit. Pinned says that it is no branch, so that the working tree is not what it gives.
	Ref    string
	Pinned bool
	// Bootstrap says that the controller's own installation comes from here.
	Bootstrap bool
	// Unfetchable, if set, says why kx cannot download it.
	Unfetchable error
}

// Claim is a path that an object expects a repository to have. It may be a glob.
type Claim struct {
	Origin Origin
	Path   string
}

// Delivery is one set of objects that a controller installs: a Flux Kustomization's, a HelmRelease's, or those of one
// source of an Argo CD Application.
type Delivery struct {
	Owner Object
	// Field is the owner's field that says where the objects come from.
	Field fieldpath.Path
	// Destination names the cluster, where that is not the owner's own.
	Destination string
	// Namespace is for the objects that name none.
	Namespace string

	Sources []project.Source
	Steps   []project.Step
	// Generated are objects that need no source, such as the Applications of an ApplicationSet.
	Generated []Object

	// Checkout is the repository that Sources lie in. It is zero for a chart from a chart repository.
	Checkout Checkout
	// Uses are the files and folders that the delivery reads beside its Sources, such as components and values files.
	Uses []string
	// Inputs is all that the result depends on beside files and the owner's own spec, such as variables.
	Inputs []any
	// APIs and KubeVersion are what the owner says of the cluster, for a chart.
	APIs        []string
	KubeVersion string
	// Sensitive are the values that came from a Secret.
	Sensitive []string
	// Incomplete says that only the cluster has some of the chart's values, so that any field may be different there.
	Incomplete bool
	// ToleratesDuplicates is true where the controller takes the last of two objects with one name.
	ToleratesDuplicates bool
	// ClientSide is true where it does not use server-side apply, which is stricter about lists.
	ClientSide bool

	Findings manifest.Findings
	// Err says why there are no sources. It is a manifest.Findings for a mistake in the repository.
	Err error
}

// Chart returns the delivery's chart, or nil if it has none.
func (d *Delivery) Chart() *project.Chart {
	if len(d.Sources) == 0 {
		return nil
	}
	return d.Sources[0].Helm
}

// Unknown is the error of something that kx cannot know or do. It leaves a delivery unchecked, and fails nothing.
type Unknown string

func (u Unknown) Error() string { return string(u) }

// Unknownf formats an Unknown.
func Unknownf(format string, args ...any) error { return Unknown(fmt.Sprintf(format, args...)) }

// IsUnknown reports whether an error leaves a delivery unchecked, and is no mistake in the repository.
func IsUnknown(err error) bool {
	_, unknown := errors.AsType[Unknown](err)
	return unknown || errors.Is(err, fetch.ErrOffline)
}

// The rules of the readers' own findings.
const (
	RuleClusterValue      = "cluster-value"
	RuleUndefinedVariable = "undefined-variable"
	RuleMissingNamespace  = "missing-namespace"
)
