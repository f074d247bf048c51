package sops

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"time"
)

var errEdited = errors.New("it was changed without sops, so its checksum (MAC) no longer matches; restore it, and change it with 'sops edit'")

// The exit codes of sops that have a cause of their own.
const exitBadMAC, exitBadValue, exitMACMismatch, exitNoKey = 24, 25, 51, 128

// emptyDocument is what sops prints for a document that held only comments.
var emptyDocument = regexp.MustCompile(`(?m)^\{\}$`)

// run has sops decrypt a part. What sops says on failure is never passed on, since it quotes the file's clear text.
func run(ctx context.Context, p part) decrypted {
	// sops wants a file. This one holds only what is encrypted.
	input, err := os.CreateTemp("", "kx-sops-")
	if err != nil {
		return decrypted{err: err}
	}
	defer os.Remove(input.Name())
	_, err = input.Write(p.text)
	if err := errors.Join(err, input.Close()); err != nil {
		return decrypted{err: err}
	}
	command := exec.CommandContext(ctx, "sops", "--decrypt", "--input-type", p.format, "--output-type", p.format, input.Name())
	command.WaitDelay = time.Second
	text, err := command.Output()
	switch code := command.ProcessState.ExitCode(); {
	case err == nil && len(p.documents) > 1:
		return decrypted{text: emptyDocument.ReplaceAll(text, nil)}
	case err == nil:
		return decrypted{text: text}
	case errors.Is(err, exec.ErrNotFound):
		err = errors.New("sops is not on PATH; see https://getsops.io")
	case code == exitMACMismatch || code == exitBadValue || code == exitBadMAC:
		err = errEdited
	case code == exitNoKey:
		err = errors.New("sops has none of its keys; 'sops decrypt' on the file says where it looked")
	default:
		err = fmt.Errorf("sops failed (%s); 'sops decrypt' on the file says why", err.Error())
	}
	return decrypted{err: err}
}
