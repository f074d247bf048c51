// Package sops opens files that SOPS encrypted, through the user's own sops and keys. What it decrypts stays in memory.
package sops

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/parallel"
)

// Rule is the rule of the remark that a file was read without its keys.
const Rule = "not-decrypted"

// Opener decrypts the files of one run. It is safe for concurrent use.
type Opener struct {
	// Sensitive is given each value that was encrypted.
	Sensitive func(value string)
	// Optional puts stand-ins in place of the values of a file that cannot be decrypted, instead of failing.
	Optional bool
	// Never does not run sops at all, which may use the network or ask for a passphrase.
	Never bool
	// Memory, if set, lets all who share it decrypt each file once.
	Memory *Memory

	mu      sync.Mutex
	skipped manifest.Findings
}

// Memory keeps decrypted files. The zero value is ready.
type Memory = parallel.Memo[[sha256.Size]byte, decrypted]

type decrypted struct {
	text []byte
	err  error
}

// Open returns a file's content in the clear. One that is not encrypted comes back as it is.
func (o *Opener) Open(ctx context.Context, name string, data []byte) ([]byte, error) {
	file, ok := recognize(data)
	if !ok {
		return data, nil
	}
	result := decrypted{err: errors.New("this run does not use sops")}
	if decrypt := func() decrypted { return run(ctx, file) }; !o.Never && o.Memory != nil {
		result = o.Memory.Get(sha256.Sum256(data), decrypt)
	} else if !o.Never {
		result = decrypt()
	}
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case result.err == nil:
		if o.Sensitive == nil {
			return result.text, nil
		}
		return result.text, file.eachSecret(result.text, o.Sensitive)
	case !o.Optional || errors.Is(result.err, errEdited):
		return nil, fmt.Errorf("it is encrypted with SOPS, and cannot be decrypted: %w", result.err)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.skipped = append(o.skipped, manifest.Finding{
		Rule: Rule, Severity: manifest.Info, Position: manifest.Position{File: name},
		Message: fmt.Sprintf("the encrypted values of this file, and whatever depends on them, were not checked: %v", result.err),
	})
	return file.withStandIns(), nil
}

// OpenValues is Open for variables or a chart's values. Those end up inside other text, where an encrypted one would
// go unnoticed, so it refuses any that is left.
func (o *Opener) OpenValues(ctx context.Context, name string, data []byte) ([]byte, error) {
	data, err := o.Open(ctx, name, data)
	if err != nil || !bytes.Contains(data, []byte(marker)) {
		return data, err
	}
	documents, _ := manifest.File{}.Documents(data) // the caller reports what is wrong with the YAML
	for _, document := range documents {
		if path := FindEncrypted(document.Value); path != nil && !holdsWholeFile(document.Value, path) {
			return nil, fmt.Errorf("the value of %s %s", fieldpath.Path(path), StillEncrypted)
		}
	}
	return data, nil
}

// holdsWholeFile reports whether a path leads through a value that has SOPS's keys with it, for the cluster to decrypt.
func holdsWholeFile(value object.JSON, path []any) bool {
	for _, step := range path {
		if value = value.Get(step); value.Get("sops", "mac") != nil {
			return true
		}
	}
	return false
}

// StillEncrypted ends a message about a value that FindEncrypted found.
const StillEncrypted = `is encrypted with SOPS, but the "sops" section that decrypts it is missing; use the whole file as sops wrote it`

// Skipped returns a remark for each file that got stand-ins since the last call.
func (o *Opener) Skipped() manifest.Findings {
	o.mu.Lock()
	defer o.mu.Unlock()
	skipped := o.skipped
	o.skipped = nil
	return skipped
}

// HasSkipped reports whether the file got stand-ins, which may have left no object in it.
func (o *Opener) HasSkipped(name string) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.ContainsFunc(o.skipped, func(f manifest.Finding) bool { return f.Position.File == name })
}

var errEdited = errors.New("it was changed without sops, so its checksum (MAC) no longer matches; restore it, and change it with 'sops edit'")

// The exit codes of sops that have a cause of their own.
const exitMACMismatch, exitNoKey = 51, 128

func run(ctx context.Context, file encrypted) decrypted {
	// sops wants a file. This one holds only what is encrypted.
	input, err := os.CreateTemp("", "kx-sops-")
	if err != nil {
		return decrypted{err: err}
	}
	defer os.Remove(input.Name())
	_, err = input.Write(file.text)
	if err := errors.Join(err, input.Close()); err != nil {
		return decrypted{err: err}
	}
	command := exec.CommandContext(ctx, "sops", "--decrypt", "--input-type", file.format, "--output-type", file.format, input.Name())
	var stderr bytes.Buffer
	command.Stderr, command.WaitDelay = &stderr, time.Second
	text, err := command.Output()
	switch {
	case err == nil:
		return decrypted{text: text}
	case errors.Is(err, exec.ErrNotFound):
		err = errors.New("sops is not on PATH; see https://getsops.io")
	case command.ProcessState.ExitCode() == exitMACMismatch:
		err = errEdited
	case command.ProcessState.ExitCode() == exitNoKey:
		err = errors.New("sops has none of its keys; 'sops decrypt' on the file says where it looked")
	default:
		err = fmt.Errorf("sops failed: %s", cmp.Or(spaces.ReplaceAllString(strings.TrimSpace(stderr.String()), " "), err.Error()))
	}
	return decrypted{err: err}
}

var spaces = regexp.MustCompile(`\s+`)
