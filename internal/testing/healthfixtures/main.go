// Command healthfixtures compares kx's verdicts on custom resources with Argo CD's. It takes the folder
// resource_customizations of a checkout of Argo CD, loads the fixtures that have a status into a control plane of its
// own, and runs kx status on them.
//
//	go run ./internal/testing/healthfixtures -kx bin/kx FOLDER
//
// The fixtures come without CRDs, so each kind gets one that accepts anything. Printer columns play no part.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"syscall"

	"github.com/kx-engine/kx/internal/testing/controlplane"
)

func main() {
	programs := flag.String("kx", "kx", "the `programs` to measure, separated by commas")
	list := flag.String("list", "", "list the disagreements in the API groups that match this `pattern`")
	flag.Parse()
	if err := run(strings.Split(*programs, ","), *list, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run(programs []string, list string, args []string) error {
	if len(args) != 1 {
		return errors.New("give the folder resource_customizations of a checkout of Argo CD")
	}
	listed, err := regexp.Compile(list)
	if err != nil {
		return err
	}
	fixtures, skipped, err := readFixtures(args[0])
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	cp, err := controlplane.Start(ctx, controlplane.Options{APIServerOnly: true})
	if err != nil {
		return err
	}
	defer cp.Stop()
	if err := load(ctx, cp, fixtures); err != nil {
		return err
	}

	fmt.Printf("%d fixtures loaded; left out: %s\n", len(fixtures), skipped)
	for _, program := range programs {
		verdicts, err := judge(ctx, program, cp.Kubeconfig(), fixtures)
		if err != nil {
			return err
		}
		fmt.Printf("\n%s\n", program)
		printShares(fixtures, verdicts)
		if list != "" {
			printDisagreements(fixtures, verdicts, listed)
		}
	}
	return nil
}
