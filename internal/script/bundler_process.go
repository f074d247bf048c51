package script

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"time"
)

// A small file can make esbuild recurse or allocate without bound, and Go cannot recover from either. So the kx command
// bundles in a second process of its own program, which has limits.
const (
	bundlerArgument = "--kx-bundle-javascript"
	bundlerStack    = 64 << 20
	bundlerMemory   = 512 << 20
	bundlerTime     = time.Minute
	// outOfMemory is the status with which that process exits at its memory limit.
	outOfMemory = 4
)

// BundleInSubprocess turns that on. The library leaves it off, since it should not start its caller's program again.
var BundleInSubprocess bool

type bundleRequest struct{ Root, Home, Main, Source string }

type bundleReply struct {
	Program *Program
	Error   string
}

// The second process starts its work here, and so does not wait for the rest of kx to initialize.
func init() {
	if len(os.Args) == 2 && os.Args[1] == bundlerArgument {
		if serveBundle() != nil {
			os.Exit(1)
		}
		os.Exit(0)
	}
}

func serveBundle() error {
	debug.SetMaxStack(bundlerStack)
	debug.SetMemoryLimit(bundlerMemory / 2) // Garbage is collected well before it could count.
	go exitAtMemoryLimit()
	var request bundleRequest
	if err := json.NewDecoder(os.Stdin).Decode(&request); err != nil {
		return err
	}
	reply := bundleReply{Program: &Program{Main: request.Main, Files: map[string]string{}}}
	project := &Folder{root: request.Root, home: request.Home, names: []string{request.Main}, size: len(request.Source)}
	if err := bundleJavaScript(context.Background(), reply.Program, project, request.Source); err != nil {
		reply.Error = err.Error()
	}
	return json.NewEncoder(os.Stdout).Encode(reply)
}

func exitAtMemoryLimit() {
	used := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	for range time.Tick(2 * time.Millisecond) {
		metrics.Read(used)
		if used[0].Value.Uint64()+used[1].Value.Uint64() > bundlerMemory {
			os.Exit(outOfMemory)
		}
	}
}

func gatherJavaScript(ctx context.Context, p *Program, project *Folder, source string) error {
	if !BundleInSubprocess {
		return bundleJavaScript(ctx, p, project, source)
	}
	self, errSelf := os.Executable()
	request, errRequest := json.Marshal(bundleRequest{Root: project.root, Home: project.home, Main: p.Main, Source: source})
	if err := errors.Join(errSelf, errRequest); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, bundlerTime, fmt.Errorf("%s: joining its imports passed the limit of %s", p.Main, bundlerTime))
	defer cancel()
	command := exec.CommandContext(ctx, self, bundlerArgument)
	command.Stdin = bytes.NewReader(request)
	output, err := command.Output()
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case exited && exit.ExitCode() == outOfMemory:
		return fmt.Errorf("%s: reading it and its imports takes more than %d MiB of memory, which is the limit", p.Main, bundlerMemory>>20)
	case exited && strings.Contains(string(exit.Stderr), "stack overflow"):
		return fmt.Errorf("%s: it or one of its imports nests too deeply", p.Main)
	case err != nil:
		return fmt.Errorf("%s: joining its imports: %w", p.Main, err)
	}
	reply := bundleReply{Program: p}
	if err := json.Unmarshal(output, &reply); err != nil || reply.Error == "" {
		return err
	}
	return errors.New(reply.Error)
}
