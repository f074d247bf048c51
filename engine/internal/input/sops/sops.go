// Package sops opens files that SOPS encrypted, through the user's own sops and keys. What it decrypts stays in memory.
package sops

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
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

	// own serves where Memory is nil.
	own Memory
	// rewrite is set in an opener that Rewriting made.
	rewrite func(plain []byte) []byte

	mu      sync.Mutex
	skipped manifest.Findings
	opened  []string
}

// Memory keeps decrypted files. The zero value is ready.
type Memory = parallel.Memo[[sha256.Size]byte, decrypted]

type decrypted struct {
	text []byte
	err  error
}

// Open returns a file's content in the clear. One that is not encrypted comes back as it is.
func (o *Opener) Open(ctx context.Context, name string, data []byte) (_ []byte, err error) {
	parts := split(name, data)
	if parts == nil {
		return data, nil
	}
	texts := make([][]byte, len(parts))
	for i, p := range parts {
		if texts[i], err = o.openPart(ctx, name, p); err != nil {
			return nil, err
		}
	}
	return join(parts, texts), nil
}

// IsEncrypted reports whether Open would have to decrypt a file.
func IsEncrypted(data []byte) bool { return split("", data) != nil }

func (o *Opener) decrypt(ctx context.Context, p part) decrypted {
	if o.Never {
		return decrypted{err: errors.New("this run does not use sops")}
	}
	return cmp.Or(o.Memory, &o.own).Get(sha256.Sum256(append([]byte(p.format), p.text...)), func() decrypted { return run(ctx, p) })
}

// Rewriting returns an opener that passes what it decrypts through rewrite. It runs sops for no file a second time.
func (o *Opener) Rewriting(rewrite func(plain []byte) []byte) *Opener {
	return &Opener{Optional: o.Optional, Never: o.Never, Memory: cmp.Or(o.Memory, &o.own), rewrite: rewrite}
}

// Decrypted returns the names of the files that have been decrypted.
func (o *Opener) Decrypted() []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.opened)
}

func (o *Opener) openPart(ctx context.Context, name string, file part) ([]byte, error) {
	if !file.encrypted {
		return file.text, nil
	}
	result := o.decrypt(ctx, file)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case result.err == nil && o.rewrite != nil:
		return o.rewrite(result.text), nil
	case result.err == nil:
		o.mu.Lock()
		o.opened = append(o.opened, name)
		o.mu.Unlock()
		if o.Sensitive == nil {
			return result.text, nil
		}
		return result.text, file.eachSecret(result.text, o.Sensitive)
	case !o.Optional || errors.Is(result.err, errEdited):
		return nil, fmt.Errorf("it is encrypted with SOPS, and cannot be decrypted: %w", result.err)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	remark := manifest.Finding{
		Rule: Rule, Severity: manifest.Info, Position: manifest.Position{File: name},
		Message: fmt.Sprintf("the encrypted values of this file, and whatever depends on them, were not checked: %v", result.err),
	}
	if !slices.Contains(o.skipped, remark) {
		o.skipped = append(o.skipped, remark)
	}
	return file.withStandIns(), nil
}

// OpenValues is Open for variables, a chart's values or a step's data. It refuses any value that is left encrypted.
func (o *Opener) OpenValues(ctx context.Context, name string, data []byte) ([]byte, error) {
	data, err := o.Open(ctx, name, data)
	if err != nil {
		return nil, err
	}
	documents, _ := manifest.File{}.Documents(data) // the caller reports what is wrong with the YAML
	for _, document := range documents {
		if err := CheckValues(document.Value); err != nil {
			return nil, err
		}
	}
	return data, nil
}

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
