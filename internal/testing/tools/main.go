// Command tools installs the pinned programs that the tests use, and prints PATH with them in front.
//
// A toolset that cannot be installed is only a warning, since the tests that need it skip. With KX_NO_SKIP set it is
// an error.
//
// With -oldest it installs the servers of the oldest Kubernetes that kx supports instead, and prints their folder.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"

	"github.com/kx-engine/kx/internal/testing/testenv"
)

func main() {
	oldest := flag.Bool("oldest", false, "install the oldest Kubernetes that kx supports, and print its folder")
	flag.Parse()
	if *oldest {
		installOldest()
		return
	}
	for _, set := range testenv.Toolsets {
		err := set.Install(context.Background())
		switch {
		case err == nil:
		case os.Getenv("KX_NO_SKIP") != "":
			fmt.Fprintf(os.Stderr, "error: the toolset %q is missing: %v\n", set.Name, err)
			os.Exit(1)
		default:
			fmt.Fprintf(os.Stderr, "warning: the toolset %q is missing, so tests that need it may skip: %v\n", set.Name, err)
		}
	}
	fmt.Println(testenv.PathWithTools())
}

func installOldest() {
	if err := testenv.OldestKubernetes.Install(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
	fmt.Println(testenv.OldestKubernetes.Bin())
}
